import { expect, test } from 'vitest';
import { chimeraJson } from '../support/cli.ts';
import { describeTree, tempFolder } from '../support/tree.ts';
import { shell, undo } from '../undo/turns.ts';
import { cues } from './stage.ts';

const FILES = Object.fromEntries(Array.from({ length: 130 }, (_, n) => [`top/old/${n % 3}/${n}`, `${n}\n`]));

// The user acts where the agent's script says PAUSE. `alone` is the user's work in a tree that the agent never touched.
test.each([
  { agent: 'mv top/old new' },
  { agent: 'mv top/old new; mv new newer; echo agent >> newer/0/0' },
  { agent: 'mv top peak; mv peak/old peak/new' },
  { agent: 'mv top/old new; mkdir top/old; echo agent > top/old/0' },
  { agent: 'mv top/old new; PAUSE', user: 'echo user > mine', others: ['mine'] },
  {
    agent: 'PAUSE; mv top/old new',
    user: 'echo user >> top/old/1/1; rm top/old/2/2',
    others: ['top/old/2/2'],
  },
  {
    agent: 'mv top/old new; PAUSE',
    user: 'echo user > new/mine',
    alone: 'mkdir new; echo user > new/mine',
    others: ['new/mine'],
  },
  { agent: 'PAUSE; mv peak/old new', user: 'mv top peak', others: Object.keys(FILES).sort() },
])(
  'P16: who moved a large folder is observed, and undo leaves only the work of others: $agent',
  async (story) => {
    const { agent, user, alone = user, others = [] } = story;
    const [cwd, reference, cue] = [tempFolder(FILES), tempFolder(FILES), cues()];
    const script = agent.replace('PAUSE', () => cue.pause('user'));
    const running = chimeraJson(['exec', '--allow-write', cue.folder, '--', 'sh', '-ec', script], { cwd });
    if (user) {
      await cue.reached('user');
      shell(cwd, user);
      shell(reference, alone);
      cue.give('user-go');
    }
    const { attribution, changes } = (await running).json;
    expect(attribution).toBe('observed');
    expect(changes.filter(({ by }) => by !== 'executor').map(({ path }) => path)).toEqual(others);
    expect(await undo(cwd)).toMatchObject({ ok: true });
    expect(describeTree(cwd)).toEqual(describeTree(reference));
  },
);
