import { parseArgs } from 'node:util';
import { Command, CommanderError, Help } from 'commander';
import { toChimeraError, usageError } from '../platform/errors.ts';
import { prepareThread } from '../sandbox/write-log/thread.ts';
import { EXIT, EXIT_BY_ERROR } from './exit-code.ts';
import { err, jsonText, out, Output, printJson } from './output.ts';
import { defineCommands } from './program.ts';
import { printError } from './render/error.ts';

const args = process.argv.slice(2);

// A loose reading that holds even when the command line is wrong, since that error may be wanted as JSON.
const glance = parseArgs({
  args,
  strict: false,
  options: { C: { type: 'string' }, host: { type: 'string' }, port: { type: 'string' } },
});
const [commandName] = glance.positionals;
if (commandName === 'run' || commandName === 'exec') prepareThread();
let wantsJson = Boolean(glance.values.json ?? glance.values.events);

async function main(): Promise<number> {
  const asks = (...names: string[]) => !commandName && names.some((name) => name in glance.values);
  if (asks('version', 'V')) {
    const { version } = await import('../platform/version.ts');
    out.line(wantsJson ? jsonText({ version: version() }) : version());
    return EXIT.done;
  }

  let code: number = EXIT.done;
  const program = new Command()
    .exitOverride()
    .configureHelp({
      subcommandTerm: (command) => new Help().subcommandTerm(command).replace(' [options]', ''),
    })
    .configureOutput({
      writeOut: (help) => (wantsJson ? printJson({ help }) : out.write(help)),
      writeErr: (help) => err.write(help),
      outputError: () => {},
    })
    .hook('preAction', (_, command) => {
      const { json, events } = command.optsWithGlobals();
      wantsJson = Boolean(json ?? events);
    });
  defineCommands(program, (exitCode) => (code = exitCode));
  try {
    await program.parseAsync(commandName || asks('help', 'h') ? args : ['app', ...args], { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode !== 0) throw badUsage(error, program);
  }
  return code;
}

function badUsage({ code, message }: CommanderError, program: Command) {
  const known = program.commands.find((command) => command.name() === commandName && commandName !== 'help');
  const help = `\`chimera ${known ? `${commandName} ` : ''}--help\``;
  const problem = message.replace(/^error: /, '').replace('\n', ' ');
  const fix = (advice?: string) => (advice ? `${advice}, or see ${help}.` : `See ${help}.`);
  if (code === 'commander.help') return usageError('bad_usage', 'A command is missing.', fix());
  if (code === 'commander.excessArguments') {
    const [, word = ''] = glance.positionals;
    const takesText = ['run', 'race'].includes(commandName!) || ['add', 'edit'].includes(word);
    // The word went to the default subcommand, as an argument.
    const isSubcommand = known?.commands.length && known.commands.every((command) => command.name() !== word);
    if (isSubcommand && !takesText)
      return usageError('bad_usage', `unknown command '${commandName} ${word}'`, fix());
    return usageError('bad_usage', problem, fix(takesText ? 'Put quotes around text with spaces' : ''));
  }
  const looksLikeText = code === 'commander.unknownOption' && /^[^']*'[^']*\s[^']*'/.test(problem);
  if (code === 'commander.unknownOption' && known?.usage().includes('own arguments'))
    return usageError('bad_usage', problem, fix(`Put -- before ${commandName}'s own options`));
  return usageError(
    'bad_usage',
    problem,
    fix(looksLikeText ? 'Put -- before text that starts with a dash' : ''),
  );
}

function report(cause: unknown) {
  const error = toChimeraError(cause);
  if (wantsJson) out.line(jsonText({ error: error.info }));
  else printError(err, error.info);
  if (process.env.CHIMERA_DEBUG) console.error(cause);
  return EXIT_BY_ERROR[error.kind];
}

async function exit(code: number) {
  Output.clearStatus();
  await out.drain();
  if (out.failure) {
    const message = `The output could not be written: ${out.failure.message}`;
    printError(err, { message, fix: 'Free some space, or send it elsewhere.' });
  }
  await err.drain();
  // Idle workers and sockets must not hold the process.
  process.exit(code || (out.failure ? EXIT.usage : EXIT.done));
}

// Node's own exit code for a crash, 1, would read as a failed verdict.
process.once('uncaughtException', (error) => {
  report(error);
  void exit(EXIT.executorFailed);
});
// Should the event loop run dry before `exit`, that is no success.
process.exitCode = EXIT.executorFailed;
// With a top-level await, the bundler would split the start-up code into many small files.
void main().catch(report).then(exit);
