import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { script, scriptedAgent } from '../support/scripted-agent.ts';
import { startServer } from '../support/server.ts';
import { tempFolder, tempRepository } from '../support/tree.ts';

/** A child can run before its turn is on record, and its writes wait for that. This one then fails, and changes nothing. */
const AWAIT_RECORD = 'rmdir . 2> /dev/null || :';

/** Files outside the workspace by which a test and a child tell each other to go on. */
export function cues() {
  const folder = tempFolder();
  const path = (name) => join(folder, name);
  return {
    folder,
    path,
    give: (name) => writeFileSync(path(name), ''),
    reached: (name) => expect.poll(() => existsSync(path(name))).toBe(true),
    /** A shell command that says `name` is reached, then waits for `NAME-go`. */
    pause: (name) =>
      `${AWAIT_RECORD}; touch ${path(name)}; until [ -e ${path(`${name}-go`)} ]; do sleep 0.02; done`,
    /** The same as steps of the scripted agent, outside any tool call. */
    think: (name) => [
      { shell: AWAIT_RECORD, silent: true },
      { write: path(name) },
      { waitFor: path(`${name}-go`) },
    ],
  };
}

/** A repository, a server on it, and turns of the scripted agent. */
export async function stage(files, serverOptions) {
  const workspace = tempRepository(files);
  const cue = cues();
  const server = await startServer(workspace, serverOptions);
  const { client } = server;
  const request = (steps, fields) => ({
    message: script(...steps),
    provider: 'custom',
    provider_command: scriptedAgent(),
    allow_write: [cue.folder],
    ...fields,
  });
  const run = (steps, fields, onEvent) => client.runTurn(request(steps, fields), onEvent);
  return {
    workspace,
    cue,
    server,
    client,
    run,
    start: (steps, fields) => client.startTurn(request(steps, fields)),
  };
}

export const authors = ({ changes }) => Object.fromEntries(changes.map(({ path, by }) => [path, by]));
