import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { spawnChild } from '../../src/sandbox/spawn.ts';
import { startChimera } from '../support/cli.ts';
import { readText, tempFolder } from '../support/tree.ts';
import { policyFor, sleeper, USERS } from './setting.ts';

/** Each of the four can be traced in a way of its own: group, marker, parent, or all three. */
const scatter = (sleep) =>
  `trap '' TERM; (env -i ${sleep} &); (setsid ${sleep} &); env -i setsid ${sleep} & ${sleep} &`;

describe.each(['require', 'off'])('with the sandbox %s', (sandbox) => {
  const start = (script, workspace = tempFolder()) =>
    spawnChild(['sh', '-c', script], policyFor(workspace, { sandbox }), {
      stdio: ['pipe', 'ignore', 'ignore'],
    });

  test('a kill takes the whole tree, and no other', async () => {
    const [doomed, spared] = [sleeper(), sleeper()];
    const child = await start(`${scatter(doomed.command)} wait`);
    const neighbour = await start(spared.command);
    await expect.poll(() => [doomed.running(), spared.running()]).toEqual([4, 1]);
    await child.kill();
    expect([doomed.running(), spared.running()]).toEqual([0, 1]);
    await neighbour.kill();
  });

  test('a program gets the chance to tidy up', async () => {
    const { command, running } = sleeper();
    const workspace = tempFolder();
    const child = await start(`trap 'echo tidy > note; exit' TERM; ${command} & wait`, workspace);
    await expect.poll(running).toBe(1);
    await child.kill();
    expect(readText(workspace, 'note')).toBe('tidy\n');
  });

  test('what a program leaves behind ends with it', async () => {
    const { command, running } = sleeper();
    const child = await start(`(setsid ${command} &); read line; exit 7`);
    await expect.poll(running).toBe(1);
    child.stdin.end();
    expect(await child.exited).toEqual({ code: 7, signal: null });
    expect(running()).toBe(0);
  });

  test('a kill straight after the start leaves nothing', async () => {
    const { command, running } = sleeper();
    for (let round = 0; round < 10; round++) await (await start(`setsid ${command} & ${command}`)).kill();
    expect(running()).toBe(0);
  });

  test('a missing program is an error, not an exit code', async () => {
    const workspace = tempFolder({ 'plain.txt': '' });
    for (const program of ['no-such-program', './plain.txt', workspace, join(workspace, 'missing')]) {
      const started = spawnChild([program], policyFor(workspace, { sandbox }), { stdio: 'ignore' });
      await expect(started).rejects.toMatchObject({ kind: 'executor', code: 'program_not_found' });
    }
  });

  describe.each(USERS)('as %s', (_, prefix) => {
    test.each(['SIGTERM', 'SIGKILL'])('A6: nothing outlives a %s of Chimera', async (signal) => {
      const { command, running } = sleeper();
      const args = ['exec', '--sandbox', sandbox, '--', 'sh', '-c', `${scatter(command)} wait`];
      const { child, output } = startChimera(args, { cwd: tempFolder(), prefix });
      onTestFinished(() => void child.kill('SIGKILL'));
      await expect.poll(() => (running() === 4 ? 'started' : output.stderr)).toBe('started');
      child.kill(signal);
      await expect.poll(running).toBe(0);
    });
  });
});
