import { expect, test } from 'vitest';
import { chimera } from '../support/cli.ts';
import { DEV_SERVER, serveOn } from '../support/dev-server.ts';
import { script, scriptedAgent, scriptedRun } from '../support/scripted-agent.ts';
import { startServer } from '../support/server.ts';
import { tempFolder, tempRepository } from '../support/tree.ts';

test('two tasks keep a server on one port between turns, past the limit of agents, until a turn says that it ended it', async () => {
  const workspace = tempRepository(DEV_SERVER);
  const env = { CHIMERA_HOME: tempFolder({ 'config.jsonc': '{ "max_agents": 1, "verify": false }' }) };
  const { client } = await startServer(workspace, { env });
  // A port that the agent opens as it starts is no dev server.
  const agent = scriptedAgent({ onStart: serveOn(4000) });
  const sessions = {};
  async function turn(task, steps, options) {
    const notices = [];
    const request = {
      task,
      session_id: sessions[task],
      provider: 'custom',
      provider_command: agent,
      message: script(...steps),
      ...options,
    };
    const receipt = await client.runTurn(
      request,
      ({ event, data }) => event === 'notice' && notices.push(data),
    );
    sessions[task] = receipt.session_id;
    return notices.filter(({ code }) => code === 'server_ended').map(({ message }) => message);
  }
  const servers = async (task) => (await client.tasks.get(task)).servers;
  const page = async (task) => (await fetch((await servers(task))[0].url)).text();

  for (const task of ['one', 'two'])
    expect(
      await turn(task, [{ edit: 'page.txt', content: task }, { edit: 'made.txt' }, ...serveOn(3000)]),
    ).toEqual([]);
  expect(await servers('one')).toEqual([
    { port: 3000, url: expect.stringMatching(/^http:\/\/localhost:\d{5}$/) },
  ]);
  expect([await page('one'), await page('two')]).toEqual(['one', 'two']);
  expect([
    await client.files({ search: 'made' }),
    await client.files({ task: 'one', search: 'made' }),
  ]).toEqual([[], ['made.txt']]);
  const before = await servers('one');
  expect(await turn('one', [{ edit: 'page.txt', content: 'edited' }])).toEqual([]);
  expect([await servers('one'), await page('one'), await page('two')]).toEqual([before, 'edited', 'two']);
  expect((await chimera(['task', 'list'], { cwd: workspace, env })).stdout).toContain(
    `port 3000 is at ${before[0].url}`,
  );

  expect(await turn('one', [{ crash: 1 }])).toEqual(['The server on port 3000 was ended with the agent.']);
  expect(await turn('two', [], { provider_command: scriptedAgent() })).toEqual([
    expect.stringMatching(/port 3000 was ended, because/),
  ]);
  expect([await servers('one'), await servers('two')]).toEqual([[], []]);

  const { stderr } = await chimera(scriptedRun(serveOn(3000), '--task', 'one'), { cwd: workspace, env });
  expect(stderr).toContain('The server on port 3000 ends with this command.');
});
