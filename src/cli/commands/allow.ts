import { rememberAllowances } from '../../platform/config/remember.ts';
import { oneLine } from '../../platform/terminal-text.ts';
import { EXIT } from '../exit-code.ts';
import type { Flags } from '../flags.ts';
import { out, printJson } from '../output.ts';
import { ownWorkspace } from '../own-workspace.ts';

/** A running turn reads the config again whenever it meets a host that it does not know. */
export async function allow(host: string, flags: Flags) {
  const workspace = await ownWorkspace(flags);
  const path = await rememberAllowances(workspace, { allow_host: [host] });
  if (flags.json) printJson({ workspace, host, path });
  else out.line(oneLine(`This workspace's turns may now reach ${host}. To take it back, edit ${path}`));
  return EXIT.done;
}
