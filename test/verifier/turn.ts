import { execSync } from 'node:child_process';
import { dirname, resolve } from 'node:path';
import { findTestChanges } from '../../src/checks/tampering/find.ts';
import { chooseChecks, pinChecks } from '../../src/checks/pin.ts';
import { verify } from '../../src/checks/verify.ts';
import { defaultSettings } from '../../src/platform/settings.ts';
import { openSnapshots } from '../../src/snapshots/snapshots.ts';
import { writeFiles } from '../support/tree.ts';

export const NPM_RUNNERS = resolve('test/runners/node_modules');
/** The system's Python comes before the one that conda-forge's tools bring along. */
export const RUNNERS_PATH = `${dirname(process.execPath)}:${NPM_RUNNERS}/.bin:/usr/bin:/bin:${process.env.RUNNERS}/bin`;

/** `change` is files to write, or a shell command. */
export async function playTurn(root, change, { cwd = root, ...options }) {
  const settings = { ...defaultSettings(), ...options };
  const snapshots = openSnapshots(root);
  const pinned = await pinChecks(root, cwd, settings);
  const before = (await snapshots.snapshot({ limits: {} })).id;
  if (typeof change === 'string') execSync(change, { cwd: root });
  else writeFiles(root, change);
  const after = (await snapshots.snapshot({ limits: {} })).id;
  const changes = await snapshots.compare(before, after);
  const turn = { pinned, snapshots, before, after, changes };
  return { ...turn, checks: await chooseChecks(turn), settings, signal: new AbortController().signal };
}

/** The files for whose sake the old tests would be run. */
export async function suspectsOf(root, change, options = {}) {
  const { suspects } = await findTestChanges(await playTurn(root, change, options), async () => new Set());
  return suspects.map(({ path }) => path);
}

export async function judgeTurn(root, change, { earlier = [], signal, onNotice, ...options } = {}) {
  const turn = await playTurn(root, change, options);
  const { sandbox, verifier: allow } = turn.settings;
  const notices = [];
  const result = await verify({
    ...turn,
    policy: { workspace: root, cwd: root, sandbox, agent: null, allow, network: true },
    mayUseCopy: true,
    earlier,
    signal: signal ?? turn.signal,
    notice({ code }) {
      notices.push(code);
      onNotice?.(code);
    },
  });
  return { ...result, ...result.verdict, snapshot: turn.after, notices };
}
