import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { startAgentLab } from '../support/agents.ts';
import { DEV_SERVER } from '../support/dev-server.ts';
import { tempRepository } from '../support/tree.ts';

test('the real agents each keep a dev server on port 3000 in a task, after their turns have ended', async () => {
  await using lab = await startAgentLab();
  const { api } = await lab.serve(tempRepository(DEV_SERVER));
  const agents = ['claude', 'codex', 'gemini', 'opencode'];
  const turns = agents.map((agent) => {
    const start = `setsid ${process.execPath} serve.js 3000 >/dev/null 2>&1 </dev/null &`;
    lab.script(agent, [
      { shell: `echo ${agent} > page.txt; ${start} until [ -e 3000.listens ]; do sleep 0.1; done` },
    ]);
    return api('/api/code/turn', {
      task: agent,
      provider: agent,
      verify: false,
      // By default Codex runs each command in a sandbox of its own, where a server gets no address.
      mode: agent === 'codex' ? 'agent-full-access' : undefined,
      stream: false,
      message: 'Start the server',
    }).then((response) => response.json());
  });
  expect((await Promise.all(turns)).map(({ error }) => error)).toEqual(agents.map(() => null));
  const [program, ...inLab] = lab.prefix();
  const page = (url) =>
    execFileSync(program, [...inLab, 'curl', '-s', '--noproxy', '*', url], { encoding: 'utf8' }).trim();
  const served = (await (await api('/api/code/tasks')).json()).map(({ name, servers }) => [
    name,
    servers.map(({ port, url }) => [port, page(url)]),
  ]);
  expect(Object.fromEntries(served)).toEqual(
    Object.fromEntries(agents.map((agent) => [agent, [[3000, agent]]])),
  );
});
