// How long an undo takes on LARGE: in a running server, and as a command.
import type { Receipt } from '../../src/contract/receipt.ts';
import { chimera, exec, execArgs } from '../commands.ts';
import { ratioRow, type Row, sideBySide, speedRow, timeMs } from '../measure.ts';
import { serverTurns } from '../server-turns.ts';
import { shadowGit, type UNDO_METHODS } from '../shadow-git.ts';
import { benchTree, expectUsual, git, runIn, usualTurns } from '../trees.ts';
import { startMeasuredServer } from '../usage.ts';

const RUNS = 11;
const APPLY = '`git apply -R`';

/** Times an undo, and then checks that the tree is as it was committed. */
async function timeUndo(tree: string, undo: () => unknown) {
  const ms = await timeMs(undo);
  const left = git(tree, ['--no-optional-locks', 'status', '--porcelain']);
  if (left) throw new Error(`Not undone:\n${left.slice(0, 2000)}`);
  return ms;
}

function gitUndo(tree: string, scratch: string, next: () => string[]) {
  const shadow = shadowGit(tree, scratch, 'tuned');
  return (method: (typeof UNDO_METHODS)[number]) => () => {
    const before = shadow.snapshot();
    runIn(tree, next());
    const after = shadow.snapshot();
    return timeUndo(tree, () => shadow.undo(method, before, after));
  };
}

async function* inServer(tree: string, next: () => string[], byGit: ReturnType<typeof gitUndo>) {
  await using server = await startMeasuredServer(tree);
  const serverTurn = serverTurns(server);
  const undoOf = (turn: (command: string[]) => Receipt | Promise<Receipt>) => async () => {
    const { revert_token, changes } = await turn(next());
    expectUsual(changes);
    return timeUndo(tree, () => server.post(`revert/${revert_token}`));
  };
  const contenders = [undoOf(serverTurn), byGit('apply -R'), byGit('read-tree')];
  await sideBySide(2, ...contenders);
  const [own, apply, readTree] = await sideBySide(RUNS, ...contenders);
  const work = 'Undo of the usual turn, by HTTP to a running server, LARGE';
  yield speedRow('P4', work, own, APPLY, apply, 1);
  yield speedRow('P4', work, own, '`git read-tree -m -u`', readTree, null);
  const [foreign, again] = await sideBySide(
    RUNS,
    undoOf((command) => exec(tree, command)),
    byGit('apply -R'),
  );
  yield speedRow(
    'P4',
    'Undo by a running server of a turn that another process ran, LARGE',
    foreign,
    APPLY,
    again,
    null,
  );
}

async function* byCommand(tree: string, next: () => string[], byGit: ReturnType<typeof gitUndo>) {
  const turn = (command: () => string[]) => () => {
    // Takes in what the last undo wrote, so that every timed turn starts alike.
    exec(tree, ['true']);
    return timeMs(() => chimera(tree, execArgs(command())));
  };
  const command = (name: string) => () => timeMs(() => chimera(tree, [name]));
  const undoing = () => timeUndo(tree, () => chimera(tree, ['undo']));
  const bareNode = () => timeMs(() => runIn(tree, [process.execPath, '-e', '0']));

  const [, log, show, undo, node, apply] = await sideBySide(
    RUNS,
    turn(next),
    command('log'),
    command('show'),
    undoing,
    bareNode,
    byGit('apply -R'),
  );
  for (const [name, ms] of Object.entries({ undo, log, show }))
    yield ratioRow('P4', `\`chimera ${name}\` after the usual turn, LARGE`, ms, '`node -e 0`', node, 3);
  yield speedRow('P4', '`chimera undo` after the usual turn, LARGE', undo, APPLY, apply, null);

  const rename = turn(() => ['mv', 'drivers', 'devices']);
  const [usual, usualUndo, renamed, renameUndo] = await sideBySide(5, turn(next), undoing, rename, undoing);
  yield ratioRow(
    'P16',
    'A `chimera exec` that renames `drivers/`, LARGE',
    renamed,
    'the usual turn',
    usual,
    3,
  );
  yield ratioRow('P16', '`chimera undo` of that rename', renameUndo, 'of the usual turn', usualUndo, 3);
}

export async function* measure(scratch: string): AsyncGenerator<Row> {
  const tree = benchTree('LARGE');
  const next = usualTurns(tree);
  const byGit = gitUndo(tree, scratch, next);
  for (const part of [inServer, byCommand]) yield* part(tree, next, byGit);
}
