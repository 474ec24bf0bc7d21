import { Argument, Command } from 'commander';
import type { AgentKey } from '../contract/options.ts';
import { EXIT } from './exit-code.ts';
import { each, hostPattern, hunk, integer, seconds, text } from './flag-values.ts';
import { addCheckFlags, addTurnFlags, agentFlag, flag } from './flags.ts';

/** Takes a command's arguments, then its flags, and gives the exit code. */
type Handler = (...input: never[]) => Promise<number> | number;

const AGENT_UIS = { claude: 'Claude Code', codex: 'Codex', gemini: 'Gemini CLI', opencode: 'OpenCode' };
const IN_A_TASK = [
  'log',
  'sessions',
  'show',
  'diff',
  'blame',
  'undo',
  'redo',
  'verify',
  'accept',
  'status',
  'cancel',
];

/** Every command and flag. A command's code is loaded when it runs, and its exit code goes to `finish`. */
export function defineCommands(program: Command, finish: (code: number) => void) {
  const everywhere = (command: Command) =>
    command
      .option('-C <dir>', 'the workspace (default: the enclosing git root, else this folder)', nonEmpty)
      .option('--json', 'print one JSON document on stdout');

  function define(syntax: string, summary: string, load: () => Promise<Handler>, parent = program) {
    // `chimera memory` alone is `chimera memory list`.
    const isDefault = parent !== program && parent.commands.length + parent.registeredArguments.length === 0;
    return everywhere(parent.command(syntax, { isDefault }).description(summary)).action(async function () {
      const handler = (await load()) as (...input: unknown[]) => Promise<number>;
      finish(await handler(...this.processedArgs, this.optsWithGlobals()));
    });
  }

  const withAgent = (command: Command) =>
    command.addOption(agentFlag()).option('--agent-command <command>', 'any other ACP agent', text);
  const withConversation = (command: Command) => withSession(withAgent(command));
  const withSession = (command: Command) =>
    command
      .option('--session <id>', 'go on with this conversation', text)
      .addOption(flag('--continue', "go on with the workspace's latest conversation").conflicts('session'));
  const withAddress = (command: Command) =>
    command
      .option('--host <host>', 'the address to listen on', text, '127.0.0.1')
      .option('--port <port>', '0 picks a free one', integer(0, 65_535), 8765);
  const conflictFlag = () =>
    flag('--on-conflict <choice>', 'where later edits collide; default: abort', [
      'abort',
      'keep',
      'overwrite',
    ]);
  const withSelection = (command: Command) =>
    command
      .option('--path <path>', 'only this file or folder (repeatable)', each(nonEmpty))
      .option('--hunk <path:n>', 'only the nth hunk of a file in `chimera diff` (repeatable)', each(hunk))
      .option('--all', 'also the changes that you may have made yourself during the turn')
      .option('--wait <seconds>', 'how long to wait for a busy workspace (default: 30)', seconds)
      .option('--dry-run', 'say what would happen, and change nothing')
      .addOption(conflictFlag());

  everywhere(program)
    .name('chimera')
    .description('Hand a coding turn to any agent, and keep a snapshot, a verdict, a receipt and undo.')
    .option('-V, --version', 'print the version')
    .enablePositionalOptions();

  program.commandsGroup("An agent's own terminal UI, with each prompt a turn:");
  for (const [agent, label] of Object.entries(AGENT_UIS) as [AgentKey, string][])
    addTurnFlags(
      withSession(
        define(`${agent} [args...]`, label, async () =>
          (await import('./commands/agent-ui.ts')).agentUi(agent),
        ),
      )
        .usage(`[options] [-- <${agent}'s own arguments...>]`)
        .passThroughOptions(),
      { agent: false, shown: ['fix', 'model'] },
    );

  program.commandsGroup('Run a turn:');
  addTurnFlags(
    withConversation(
      define('run <message>', 'one turn by an agent; - reads the message from stdin', async () => {
        return (await import('./commands/run.ts')).run;
      }),
    )
      .option('--attach <path>', 'a file or an image to send along (repeatable)', each(nonEmpty))
      .addOption(
        flag('--edit <turn>', "send it in place of that turn's message; undoes the conversation from there")
          .argParser(nonEmpty)
          .conflicts('continue'),
      )
      .addOption(conflictFlag())
      .addOption(flag('--events', 'print each event as a line of JSON').conflicts('json')),
  );
  addTurnFlags(
    define(
      'exec <command...>',
      'any program as a turn',
      async () => (await import('./commands/exec.ts')).exec,
    )
      .usage('[options] -- <command...>')
      .passThroughOptions(),
    { agent: false },
  );
  addTurnFlags(
    withConversation(
      define('chat', 'a conversation in the terminal', async () => (await import('./commands/chat.ts')).chat),
    ),
  );
  const races = () => import('./commands/race.ts');
  const race = define(
    'race <message>',
    'several agents at once, each in its own copy',
    async () => (await races()).race,
  )
    .usage('<message> --agent <key> --agent <key> [options]\n       chimera race apply [attempt]')
    .addOption(agentFlag({ repeatable: true }))
    .option('--agent-command <command>', 'any other ACP agent; give either once per attempt', each(text))
    .option('--apply', 'apply the winner, if there is one');
  addTurnFlags(race, { task: false });
  define(
    'apply [attempt]',
    "apply an attempt; default: the latest race's winner",
    async () => (await races()).apply,
    race,
  ).addOption(conflictFlag());
  const checks = () => import('./commands/checks.ts');
  addCheckFlags(
    define('verify', 'run the checks on the workspace as it is', async () => (await checks()).verify),
  );
  define('accept [turn]', "accept a turn's changed test expectations", async () => (await checks()).accept);
  const running = () => import('./commands/status.ts');
  define('status', 'what is running in this workspace', async () => (await running()).status);
  define('cancel [turn]', 'stop a running turn, and print its receipt', async () => (await running()).cancel);
  define('demo', 'a turn on a throwaway project; needs no agent and no key', async () => {
    return (await import('./commands/demo.ts')).demo;
  });

  program.commandsGroup('Look back, go back (a turn is an id or its start; default: the latest):');
  define('log', 'the turns, newest first', async () => (await import('./commands/log.ts')).log)
    .option('-n, --limit <n>', 'only the newest n (default: 20; with --json, all)', integer(1))
    .option('--path <path>', 'only the turns that changed this file or folder', nonEmpty);
  define(
    'sessions',
    'the conversations, the latest first',
    async () => (await import('./commands/sessions.ts')).sessions,
  )
    .option('-n, --limit <n>', 'only the latest n (default: 20; with --json, all)', integer(1))
    .option('--search <text>', 'only those with this in a title, message or answer', text);
  define('show [turn]', "a turn's receipt", async () => (await import('./commands/show.ts')).show).addOption(
    flag('--format <format>', 'markdown suits a pull request', ['text', 'markdown']).conflicts('json'),
  );
  define(
    'diff [turn]',
    'a turn, or the turns FIRST..LAST, as a patch',
    async () => (await import('./commands/diff.ts')).diff,
  )
    .option('--session <id>', "a conversation's changes that still stand", text)
    .option('--all', 'add what you and others changed meanwhile')
    .option('--stat', 'list the files with their line counts, in place of the patch')
    .option('--include-ignored', 'add the files that git ignores')
    .option('--include-secrets', 'add secret files, such as .env');
  define(
    'blame <file>',
    'the turn that wrote each line',
    async () => (await import('./commands/blame.ts')).blame,
  );
  withSelection(
    define('undo [turn]', 'take a turn back', async () => (await import('./commands/undo.ts')).undo),
  )
    .option('--from-call <n>', "only the turn's nth tool call, from 1, and all after it", integer(1))
    .option('--and-later', 'go back to before this turn: undo it and all later ones')
    .option('-y, --yes', "do not ask before undoing other conversations' turns");
  withSelection(
    define('redo [turn]', 'take an undo back', async () => (await import('./commands/undo.ts')).redo),
  ).option('--and-later', 'redo this turn and all later ones');

  for (const command of program.commands.filter((each) => IN_A_TASK.includes(each.name())))
    command
      .option('--task <name>', 'in that task, not in the workspace', text)
      .on('option:task', (name) => command.setOptionValue('inTask', name));

  program.commandsGroup('Work in parallel (start a task with --task NAME):');
  const task = everywhere(
    program.command('task').description('list, apply or drop the tasks, each a copy of the workspace'),
  );
  const taskCommand = (
    name: 'list' | 'create' | 'path' | 'apply' | 'update' | 'resolve' | 'drop' | 'restore',
    summary: string,
  ) =>
    define(
      name === 'list' ? name : `${name} <name>`,
      summary,
      async () => (await import('./commands/task.ts'))[name],
      task,
    );
  taskCommand('list', 'what each is doing and holds').option(
    '--all',
    "add races' attempts and dropped tasks",
  );
  taskCommand('create', 'make one without a turn').option('--from <branch>', 'from this branch', text);
  taskCommand('path', 'its folder, for an editor or a shell');
  addCheckFlags(taskCommand('apply', 'merge its work into the workspace, as one turn'))
    .option('--no-verify', 'run no checks')
    .addOption(conflictFlag());
  addCheckFlags(taskCommand('update', "take in the workspace's later changes"))
    .option('--no-verify', 'run no checks')
    .addOption(conflictFlag());
  addTurnFlags(withAgent(taskCommand('resolve', 'update it, and hand the conflicts to its agent')), {
    task: false,
  });
  taskCommand('drop', 'free its folder and its name').option('-y, --yes', 'do not ask about unapplied work');
  taskCommand('restore', 'take a drop back');

  program.commandsGroup("Share a conversation's changes (default: the latest conversation):");
  const commits = () => import('./commands/commit.ts');
  const withWork = (command: Command) =>
    command
      .option('-m, --message <message>', 'the commit message; default: from what you asked for', text)
      .option('--session <id>', 'this conversation', text)
      .addOption(flag('--task <name>', 'this task').argParser(text).conflicts('session'))
      .option('--except <path>', 'leave this file or folder uncommitted (repeatable)', each(nonEmpty))
      .option('--accept-hazards', 'run git although the conversation left a hazard')
      .option('--dry-run', 'show it with its patch, and change nothing')
      .option('-y, --yes', 'do not ask');
  withWork(
    define('commit', "commit the agents' changes, and none of yours", async () => (await commits()).commit),
  );
  withWork(define('pr', 'commit, push, and open a pull request with gh', async () => (await commits()).pr))
    .option('--title <title>', "default: the conversation's", text)
    .option('--branch <name>', 'the branch to push to', text)
    .option('--base <name>', 'the branch to merge into', text)
    .option('--draft', 'open it as a draft');

  program.commandsGroup('Other interfaces:');
  withAddress(
    define('app', 'the Code screen, in its own window (the default)', async () => {
      return (await import('./commands/app.ts')).app;
    }),
  );
  withAddress(define('serve', 'the HTTP server', async () => (await import('./commands/serve.ts')).serve));

  addTurnFlags(
    withAgent(
      define(
        'acp',
        'Chimera as an ACP agent on stdio, for editors',
        async () => (await import('./commands/acp.ts')).acp,
      ).option('--login', "run the agent's own login on this terminal instead"),
    ),
  );

  program.commandsGroup('Set up and maintain:');
  define('doctor', 'what this machine can run', async () => (await import('./commands/doctor.ts')).doctor);
  define('trust', "read the project's config, and allow it to take effect", async () => {
    return (await import('./commands/trust.ts')).trust;
  })
    .option('-y, --yes', 'do not ask')
    .option('--revoke', 'stop trusting it');
  define('allow', "let the workspace's running and later turns reach a host", async () => {
    return (await import('./commands/allow.ts')).allow;
  }).argument('<host>', 'a name, *.name or an address, with an optional :port', hostPattern);
  define('gc', 'free the store of expired turns', async () => (await import('./commands/gc.ts')).gc);

  const config = everywhere(program.command('config').description('where settings are, and which exist'));
  const configs = () => import('./commands/config.ts');
  define('path', 'the path of your config file', async () => (await configs()).path, config).option(
    '--project',
    "the project's instead",
  );
  define('schema', 'its JSON Schema', async () => (await configs()).schema, config).option(
    '--project',
    "the project's instead",
  );

  const memory = everywhere(program.command('memory').description('the facts that the native loop keeps'));
  const memories = () => import('./commands/memory.ts');
  const factId = () => new Argument('<id>').argParser(integer(1));
  const factText = () => new Argument('<text>').argParser(text);
  define('list', "this workspace's facts, and yours", async () => (await memories()).list, memory);
  define('add', 'keep a fact', async () => (await memories()).add, memory)
    .addArgument(factText())
    .option('--user', 'for every workspace');
  define('edit', 'reword a fact', async () => (await memories()).edit, memory)
    .addArgument(factId())
    .addArgument(factText());
  define('forget', 'drop a fact', async () => (await memories()).forget, memory).addArgument(factId());

  define('completions', 'a completion script for your shell', async () => {
    return (await import('./commands/completions.ts')).completionsFor(program);
  }).addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']));
  program.helpCommand(false);
  define('help [command...]', "a command's options", async () => (names: string[]) => {
    subcommand(program, names).outputHelp();
    return EXIT.done;
  });
}

const subcommand = (program: Command, names: string[]) =>
  names.reduce(
    (parent, name) =>
      parent.commands.find((command) => command.name() === name) ?? parent.error(`unknown command '${name}'`),
    program,
  );

/** Unlike `text`, keeps the spaces around a path. */
function nonEmpty(value: string) {
  text(value);
  return value;
}
