import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startAgentLab } from '../support/agents.ts';
import { processesIn } from '../support/processes-in.ts';
import { describeTree, readText, tempFolder, tempRepository, writeFiles } from '../support/tree.ts';
import { launch, prepareHome, toldToModel, UIS } from './real-ui.ts';
import { turnsIn } from './turns.ts';

const CHECK = ['--verify', 'test ! -e bad.txt'];

test.each(Object.keys(UIS))(
  '%s: each prompt in its own UI is a turn, with a receipt, a verdict and undo',
  { timeout: 400_000 },
  async (agent) => {
    const { undo, redo, exit, ready, queueKey, escapes = 1, files } = UIS[agent];
    await using lab = await startAgentLab();
    prepareHome(lab, agent);
    const cwd = tempRepository({ 'old/tracked.txt': 'tracked\n', '.gitignore': '*.db\n' });
    writeFiles(cwd, { 'old/ignored.db': 'only copy\n' });
    const has = (path) => existsSync(join(cwd, path));
    await using history = turnsIn(cwd, lab.env.CHIMERA_HOME);
    // Codex's own sandbox does not start inside another as root.
    let ui = launch(lab, agent, { cwd, options: CHECK, normalUser: agent !== 'opencode' });
    const printed = join(tempFolder({ printed: '' }), 'printed');
    ui.tmux('pipe-pane', `cat >> '${printed}'`);
    await ui.answerQuestions();
    await ui.shows(ready);

    async function prompt(message, ...steps) {
      lab.script(agent, steps);
      await ui.send(message);
      return history.ended(message);
    }

    const first = await prompt('first prompt', { write: 'one.txt', content: 'one\n' }, { say: 'Wrote one.' });
    expect(first).toMatchObject({
      executor: 'terminal',
      external: agent,
      answer: 'Wrote one.',
      stopped_reason: 'end_turn',
      attribution: 'observed',
      sandbox: { active: true },
      changes: [{ path: 'one.txt', by: 'executor' }],
      verdict: { state: 'passed' },
    });
    expect(first.calls.at(-1).paths).toEqual(['one.txt']);
    await ui.shows(`Chimera ${first.turn_id.slice(0, 8)} · 1 file · +1 · one.txt`);
    if (files) await ui.shows('MY OWN HOOK');

    const second = await prompt(
      'second prompt',
      { shell: 'echo two >> one.txt; touch bad.txt' },
      { say: 'Two.' },
    );
    expect(second.verdict.state).toBe('failed');
    expect([...first.blocked, ...second.blocked]).toEqual([]);
    const failure = `Chimera ${second.turn_id.slice(0, 8)} · verdict: failed`;
    // The other two can show nothing between prompts.
    if (agent === 'claude' || agent === 'opencode') await ui.shows(failure);
    else await expect.poll(() => readFileSync(printed, 'utf8').includes(`\x1b]9;${failure}`)).toBe(true);
    appendFileSync(join(cwd, 'old/tracked.txt'), 'mine\n');
    writeFiles(cwd, { 'mine.txt': 'mine\n' });
    const beforeThird = describeTree(cwd);

    const third = await prompt('third prompt', { shell: 'rm -r old' }, { say: 'Deleted.' });
    expect(third.changes.map(({ path }) => path)).toEqual(['old/ignored.db', 'old/tracked.txt']);
    await ui.shows(`Chimera ${third.turn_id.slice(0, 8)} · `);
    if (agent === 'codex' || agent === 'gemini') await ui.shows(failure);
    await expect
      .poll(() => toldToModel(lab, agent))
      .toContain("the project's checks (test ! -e bad.txt) failed");

    expect(await history.notices(third)).not.toContainEqual(expect.stringContaining('Start it again'));

    const modelCalls = lab.requests(agent).length;
    await ui.send(undo);
    await ui.shows(/Undone[^]*Restored: old\/ignored.db/);
    expect(describeTree(cwd)).toEqual(beforeThird);
    await ui.send(redo);
    await ui.shows('Redone');
    expect(has('old')).toBe(false);
    await ui.send(undo);
    await expect.poll(() => describeTree(cwd)).toEqual(beforeThird);
    expect(lab.requests(agent)).toHaveLength(modelCalls);

    expect(await lab.chimera(['undo', second.turn_id], { cwd })).toMatchObject({ code: 0 });
    expect([readText(cwd, 'one.txt'), has('bad.txt'), readText(cwd, 'mine.txt')]).toEqual([
      'one\n',
      false,
      'mine\n',
    ]);

    lab.script(agent, [{ shell: 'touch begun.txt; tail -f /dev/null' }]);
    await ui.send('interrupted prompt');
    await expect.poll(() => has('begun.txt')).toBe(true);
    await expect.poll(() => toldToModel(lab, agent)).toMatch(/The user undid earlier changes[^<]*bad\.txt/);
    for (let count = 0; count < escapes; count++) {
      if (count > 0) await ui.shows('again to interrupt');
      ui.press('Escape');
    }
    expect(await history.ended('interrupted prompt')).toMatchObject({
      stopped_reason: 'cancelled',
      changes: [{ path: 'begun.txt', by: 'executor' }],
    });

    const failed = await prompt(
      'failing prompt',
      { shell: 'touch half.txt' },
      ...Array(30).fill({ fail: 'boom' }),
    );
    expect(failed).toMatchObject({
      stopped_reason: 'error',
      error: { code: 'agent_error' },
      changes: [{ path: 'half.txt' }],
    });

    const [asked, answered] = [Promise.withResolvers(), Promise.withResolvers()];
    const slowAnswer = () => (asked.resolve(), answered.promise);
    lab.script(agent, [
      { shell: 'touch slow.txt' },
      slowAnswer,
      { shell: 'touch queued.txt' },
      { say: 'Both.' },
    ]);
    await ui.send('slow prompt');
    await asked.promise;
    await ui.send('queued prompt', queueKey);
    await ui.shows(/queued (message|follow-up)|Queued|QUEUED/);
    answered.resolve({ say: 'Slow.' });
    const slow = await history.ended('slow prompt');
    // OpenCode works on both as one.
    if (agent === 'opencode') {
      expect(slow.changes).toMatchObject([{ path: 'queued.txt' }, { path: 'slow.txt' }]);
      expect(await history.notices(slow)).toContain('You added this while it worked: queued prompt');
    } else {
      expect(slow).toMatchObject({ stopped_reason: 'end_turn', changes: [{ path: 'slow.txt' }] });
      expect(await history.ended('queued prompt')).toMatchObject({
        answer: 'Both.',
        changes: [{ path: 'queued.txt' }],
      });
    }

    await ui.send(exit);
    await ui.shows('[exit 0]');
    const all = await history.all();
    expect(all.map(({ session_id }) => session_id)).toEqual(
      Array(agent === 'opencode' ? 6 : 7).fill(first.session_id),
    );

    // A question that came back would stand in the way of the prompt.
    ui = launch(lab, agent, { cwd, options: [...CHECK, '--fix', '1'], normalUser: agent === 'codex' });
    await ui.shows(ready);
    const steps = [
      { shell: 'touch bad.txt' },
      { say: 'Broke it.' },
      { shell: 'mv bad.txt good.txt' },
      { say: 'Fixed.' },
    ];
    expect(await prompt('fixed prompt', ...steps)).toMatchObject({
      fix_rounds: 1,
      verdict: { state: 'passed' },
      changes: [{ path: 'good.txt' }],
    });
    expect(JSON.stringify(lab.requests(agent).at(-1))).toContain('fail after your changes');

    lab.script(agent, [{ shell: 'rm mine.txt; tail -f /dev/null' }]);
    await ui.send('killed prompt');
    await expect.poll(() => has('mine.txt')).toBe(false);
    const { pid } = processesIn(cwd).find(({ command }) => /^\S+node \S+chimera\.js/.test(command));
    process.kill(pid, 'SIGKILL');
    await expect
      .poll(() =>
        processesIn(cwd)
          .map(({ command }) => command)
          .filter((command) => !/^(tmux|cat) /.test(command)),
      )
      .toEqual([]);
    await expect.poll(() => ui.modes()).toEqual('usable');
    expect(await lab.chimera(['undo'], { cwd })).toMatchObject({ code: 0 });
    expect(readText(cwd, 'mine.txt')).toBe('mine\n');
  },
);

test('opencode: a prompt that goes on after a summary has not failed, and an MCP call taints it', async () => {
  await using lab = await startAgentLab();
  const command = [process.execPath, join(import.meta.dirname, '../native/mcp-server.entry.ts')];
  const mcp = { 'my.notes': { type: 'local', command } };
  writeFiles(lab.home, { '.config/opencode/opencode.json': JSON.stringify({ mcp }) });
  const cwd = tempRepository({ 'a.txt': 'a\n' });
  await using history = turnsIn(cwd, lab.env.CHIMERA_HOME);
  const ui = launch(lab, 'opencode', { cwd });
  await ui.shows(UIS.opencode.ready);
  lab.script('opencode', [
    { tool: 'my_notes_look_up', input: { topic: 'sums' } },
    { fail: 'prompt is too long' },
    { say: 'Went on.' },
  ]);
  await ui.send('long prompt');
  expect(await history.ended('long prompt')).toMatchObject({
    stopped_reason: 'end_turn',
    answer: 'Went on.',
    taint_sources: [{ kind: 'mcp' }],
  });
  await ui.send(UIS.opencode.exit);
  await ui.shows('[exit 0]');
});
