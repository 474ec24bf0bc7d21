import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { chimeraJson } from '../support/cli.ts';
import { scriptedAgent } from '../support/scripted-agent.ts';
import { tempFolder, writeFiles } from '../support/tree.ts';

export const MIB = 2 ** 20;

/** What a run gives when the input was taken. Anything else that it gives is the refusal, in words. */
export const TAKEN = 'taken';

/** CPU time, not wall time, so that a busy machine changes nothing. Each process gets this much. */
const CAPS = ['prlimit', '--cpu=10', `--data=${1536 * MIB}`];
const HEAP = '--max-old-space-size=512';

export const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);

export const refusalOf = ({ error }) => error && `${error.message} ${error.fix}`;

/** A workspace with work in it, a state of its own, and the built product under the caps. */
export function cappedPlace() {
  const workspace = tempFolder({ 'work.txt': 'not committed\n' });
  const home = tempFolder();
  const options = { cwd: workspace, prefix: CAPS, env: { CHIMERA_HOME: home, NODE_OPTIONS: HEAP } };
  const cli = async (args, more) => (await chimeraJson(args, { ...options, ...more })).json;
  const quick = ['--no-verify', '--sandbox', 'off'];
  return {
    workspace,
    options,
    quick,
    cli,
    configure: (config) =>
      writeFiles(home, { 'config.jsonc': typeof config === 'string' ? config : JSON.stringify(config) }),
    /** A turn of a command that leaves the workspace as it was. */
    async exec(...flags) {
      const receipt = await cli(['exec', ...quick, ...flags, '--', 'true']);
      return refusalOf(receipt) ?? (receipt.stopped_reason === 'end_turn' && TAKEN);
    },
    /** The receipt of a turn of the scripted agent, or the error. */
    agent: (message, flags = [], more = {}) =>
      cli(['run', ...quick, '--agent-command', scriptedAgent(), ...flags, message], more),
  };
}

/** A file outside the workspace. After `start` it is sparse, so that any size costs nothing. */
export function sparseFile(name, size, start = '') {
  const path = join(tempFolder({ [name]: start }), name);
  truncateSync(path, size);
  return path;
}
