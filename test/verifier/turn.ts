import { execSync } from 'node:child_process';
import { findTampering } from '../../src/checks/tampering/find.ts';
import { pinChecks } from '../../src/checks/pin.ts';
import { verify } from '../../src/checks/verify.ts';
import { defaultSettings } from '../../src/platform/settings.ts';
import { openSnapshots } from '../../src/snapshots/snapshots.ts';
import { writeFiles } from '../support/tree.ts';

/** `change` is files to write, or a shell command. */
export async function playTurn(root, change, { cwd = root, ...options }) {
  const settings = { ...defaultSettings(), ...options };
  const snapshots = openSnapshots(root);
  const checks = await pinChecks(root, cwd, settings);
  const before = (await snapshots.snapshot({ limits: {} })).id;
  if (typeof change === 'string') execSync(change, { cwd: root });
  else writeFiles(root, change);
  const after = (await snapshots.snapshot({ limits: {} })).id;
  const changes = await snapshots.compare(before, after);
  return { checks, snapshots, before, after, changes, settings, signal: new AbortController().signal };
}

export async function tamperingOf(root, change, options = {}) {
  const { flagged } = await findTampering(await playTurn(root, change, options));
  return flagged.map(({ path }) => path);
}

export async function judgeTurn(root, change, { earlier = [], signal, onNotice, ...options } = {}) {
  const turn = await playTurn(root, change, options);
  const { sandbox, verifier: allow } = turn.settings;
  const notices = [];
  const result = await verify({
    ...turn,
    policy: { workspace: root, cwd: root, sandbox, agent: null, allow, network: true },
    earlier,
    signal: signal ?? turn.signal,
    notice({ code }) {
      notices.push(code);
      onNotice?.(code);
    },
  });
  return { ...result, ...result.verdict, snapshot: turn.after, notices };
}
