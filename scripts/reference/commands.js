// The command line's reference, from the definitions that also give `--help`.
import { Command } from 'commander';
import { addTurnFlags } from '../../src/cli/flags.ts';
import { defineCommands } from '../../src/cli/program.ts';
import { blocks, code, prose, table } from './markdown.js';

const program = new Command();
defineCommands(program, () => {});
const shared = addTurnFlags(new Command()).options;

const isAmong = (options, { flags, description }) =>
  options.some((option) => option.flags === flags && option.description === description);
const withSubcommands = (command) => [command, ...command.commands.flatMap(withSubcommands)];
const nameOf = (command) => (command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name());
const headingOf = (group) => group.replace(/( \(.*\))?:$/, '');
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

function meaningOf({ description, argChoices, defaultValue }) {
  const choices = argChoices ? `${argChoices.map(code).join(', ')}: ` : '';
  return `${choices}${prose(description)}${defaultValue ? `; default: ${defaultValue}` : ''}`;
}

const optionTable = (options) =>
  table(
    ['Option', 'Meaning'],
    options.map((option) => [code(option.flags), meaningOf(option)]),
  );

function usageOf(command) {
  const operands = command.registeredArguments.map((argument) => {
    const name = argument.argChoices?.join('|') ?? `${argument.name()}${argument.variadic ? '...' : ''}`;
    return `${argument.variadic && command.usage().includes('-- ') ? '-- ' : ''}${argument.required ? `<${name}>` : `[${name}]`}`;
  });
  return code([nameOf(command), ...operands].join(' '));
}

const shortNames = (commands) =>
  commands.map((command) => code(nameOf(command).replace(/^\S+ /, ''))).join(', ');
const visibleOptions = (command) =>
  command.options.filter((option) => !option.hidden && !isAmong(program.options, option));

/** A single turn option is shown among the command's own. */
function turnOptionsOf(command) {
  const options = visibleOptions(command).filter((option) => isAmong(shared, option));
  return options.length > 1 ? options : [];
}

function turnOptionsNote(command) {
  const options = turnOptionsOf(command);
  if (options.length > shared.length / 2) return 'the [turn options](#turn-options)';
  return options.map(({ long }) => code(long)).join(', ');
}

/** The commands under one heading of `--help`. An option that several of them have gets one row. */
function groupOf([heading, members]) {
  const commands = members.flatMap(withSubcommands);
  const uses = commands.flatMap((command) =>
    visibleOptions(command)
      .filter((option) => !turnOptionsOf(command).includes(option))
      .map((option) => ({ command, flags: code(option.flags), meaning: meaningOf(option) })),
  );
  const byOption = Map.groupBy(uses, ({ flags, meaning }) => flags + meaning);
  const byNote = Map.groupBy(commands, turnOptionsNote);
  byNote.delete('');
  return blocks(
    `### ${headingOf(heading)}`,
    table(
      ['Command', 'Does'],
      commands.map((command) => [usageOf(command), prose(capitalised(command.description()))]),
    ),
    table(
      ['Option', 'For', 'Meaning'],
      [...byOption.values()].map((alike) => [
        alike[0].flags,
        alike.length === commands.length ? 'all' : shortNames(alike.map(({ command }) => command)),
        alike[0].meaning,
      ]),
    ),
    [...byNote].map(
      ([note, alike]) => `${shortNames(alike)} also take${alike.length > 1 ? '' : 's'} ${note}.`,
    ),
  );
}

export const globalOptions = () => optionTable(program.options);

export const commands = () =>
  blocks([...Map.groupBy(program.commands, (command) => command.helpGroup())].map(groupOf));

export const turnOptions = () =>
  blocks(
    [...Map.groupBy(shared, (option) => option.helpGroupHeading).entries()].map(([heading, options], index) =>
      blocks(index > 0 && `### ${heading.slice(0, -1)}`, optionTable(options)),
    ),
  );
