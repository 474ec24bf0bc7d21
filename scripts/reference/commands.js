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
  const choices = argChoices ? ` (${argChoices.map(code).join(', ')})` : '';
  return `${prose(description)}${choices}${defaultValue ? `; default: ${defaultValue}` : ''}`;
}

const optionTable = (options) =>
  options.length > 0 &&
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

/** A command's own options. Of those that many share, only the names, or a link if it has most of them. */
function optionsOf(command) {
  const options = command.options.filter((option) => !option.hidden && !isAmong(program.options, option));
  const common = options.filter((option) => isAmong(shared, option));
  const takesMost = common.length > shared.length / 2;
  const isFew = common.length <= 1;
  const names = common.map(({ long }) => code(long)).join(', ');
  return blocks(
    optionTable(isFew ? options : options.filter((option) => !common.includes(option))),
    !isFew &&
      (takesMost
        ? 'Takes the [turn options](#turn-options).'
        : `Takes these [turn options](#turn-options): ${names}.`),
  );
}

function groupOf([heading, members]) {
  const commands = members.flatMap(withSubcommands);
  const byOptions = Map.groupBy(commands, optionsOf);
  byOptions.delete('');
  return blocks(
    `### ${headingOf(heading)}`,
    table(
      ['Command', 'Does'],
      commands.map((command) => [usageOf(command), prose(capitalised(command.description()))]),
    ),
    [...byOptions].map(([options, alike]) =>
      blocks(`#### ${alike.map((command) => code(nameOf(command))).join(', ')}`, options),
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
