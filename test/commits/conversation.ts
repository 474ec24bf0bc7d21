import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { script, scriptedAgent } from '../support/scripted-agent.ts';
import { writeFiles } from '../support/tree.ts';

/** A conversation in `workspace`. `say` runs a turn with these steps. */
export function conversation(client, workspace, options = {}) {
  let session_id;
  return {
    async say(...steps) {
      const turn = {
        workspace,
        session_id,
        provider: 'custom',
        provider_command: scriptedAgent(),
        verify: false,
        ...options,
      };
      const receipt = await client.runTurn({ ...turn, message: script(...steps) });
      session_id = receipt.session_id;
      return receipt;
    },
    commit: (request) => client.commit({ workspace, ...request }),
    preview: (request) => client.previewCommit({ workspace, ...request }),
  };
}

export function writeHook(workspace, name, body) {
  writeFiles(workspace, { [`.git/hooks/${name}`]: `#!/bin/sh\n${body}\n` });
  chmodSync(join(workspace, '.git/hooks', name), 0o755);
}

export const failure = (promise) =>
  promise.then(
    () => ({ code: 'no failure' }),
    (error) => error,
  );
