// Agents describe an edit by a fragment, and an overwrite as a new file. Someone who approves it must see
// what the file will lose, so the edit is worked out against the disk.
import { isUtf8 } from 'node:buffer';
import type * as acp from '@agentclientprotocol/sdk';
import { checkFileAccess } from '../../sandbox/file-rules.ts';
import type { ChildPolicy } from '../../sandbox/policy.ts';
import { statIfPresent } from '../../platform/real-path.ts';
import { isSecretFile } from '../../platform/secret-files.ts';
import type { TurnHost } from '../executor.ts';

const MAX_FILE_BYTES = 4 * 2 ** 20;

/** null for a file that is missing, or that is not to be shown. */
async function currentText(host: TurnHost, policy: ChildPolicy, path: string): Promise<string | null> {
  const access = checkFileAccess(policy, path, 'read');
  if (!access.allowed || isSecretFile(access.realPath)) return null;
  const stat = statIfPresent(access.realPath);
  if (!stat?.isFile()) return null;
  const bytes = stat.size > MAX_FILE_BYTES ? null : await host.readFile(path).catch(() => null);
  return bytes && isUtf8(bytes) ? bytes.toString() : `[${stat.size} bytes that are not shown]\n`;
}

/** null where the fragment is not in the text, or could mean more than one place. */
function applied(text: string, { oldText, newText }: acp.Diff, everywhere: boolean): string | null {
  if (!oldText) return newText;
  const parts = text.split(oldText);
  return parts.length === 2 || (everywhere && parts.length > 2) ? parts.join(newText) : null;
}

/** One diff of the whole file for each absolute path. Diffs that do not fit the file stay as the agent gave them. */
export async function againstDisk(
  diffs: acp.Diff[],
  { host, policy, everywhere }: { host: TurnHost; policy: ChildPolicy; everywhere: boolean },
): Promise<acp.Diff[]> {
  const whole: acp.Diff[] = [];
  for (const [path, stated] of Map.groupBy(diffs, ({ path }) => path)) {
    const oldText = await currentText(host, policy, path);
    const newText = stated.reduce(
      (text, diff) => (text === null ? null : applied(text, diff, everywhere)),
      oldText,
    );
    whole.push(...(newText === null ? stated : [{ path, oldText, newText }]));
  }
  return whole;
}
