// sandbox-exec exists only on macOS, so this checks the profile's text and not its effect.
import { expect, test } from 'vitest';
import { reachOf } from '../../src/sandbox/confinement/reach.ts';
import { seatbeltProfile } from '../../src/sandbox/confinement/seatbelt.ts';
import { policyEnvironment } from '../../src/sandbox/confinement/variables.ts';
import { git, tempFolder } from '../support/tree.ts';
import { newHome, policyFor } from './setting.ts';

test('the macOS profile follows the same policy, with the deciding rule last', () => {
  const home = newHome();
  const workspace = `${tempFolder({ 'a "b"/c': '' })}/a "b"`;
  git(workspace, 'init');
  const policy = policyFor(workspace, { agent: 'claude' });
  const rules = reachOf(policy, policyEnvironment(policy)).list();
  const lines = seatbeltProfile(rules, true).split('\n');
  const at = (rule, path) => lines.indexOf(`(${rule} (subpath ${JSON.stringify(path)}))`);

  for (const [open, closed] of [
    [workspace, `${workspace}/.git/hooks`],
    [workspace, `${workspace}/.mcp.json`],
    [`${home}/.claude`, `${home}/.claude/.config.json`],
  ]) {
    expect(at('allow file-write*', open)).toBeGreaterThan(lines.indexOf('(deny file-write*)'));
    expect(at('deny file-write*', closed)).toBeGreaterThan(at('allow file-write*', open));
  }
  for (const hidden of [`${home}/.ssh`, `${home}/.codex`, process.env.CHIMERA_HOME])
    expect(at('deny file-read-data file-write*', hidden)).toBeGreaterThan(0);
  expect(lines).toContain('(allow network-outbound (remote ip "*:*"))');
  expect(seatbeltProfile(rules, false)).not.toContain('*:*');
});
