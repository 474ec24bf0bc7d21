import { rememberAllowances } from '../platform/config/remember.ts';
import { usageError } from '../platform/errors.ts';
import { oneLine } from '../platform/terminal-text.ts';
import { type TurnFlags, turnOptions } from './flags.ts';
import { err } from './output.ts';
import { ownWorkspace } from './own-workspace.ts';

/** `--remember`: keeps this command's allowances in the user's config, for this workspace. */
export async function remember(flags: TurnFlags, cwd: string) {
  const { pass_env, allow_read, allow_write, allow_socket, allow_host, allow_network, verifier } =
    turnOptions(flags);
  const wanted = { pass_env, allow_read, allow_write, allow_socket, allow_host, allow_network, verifier };
  if (!Object.values(wanted).some(Boolean)) {
    throw usageError(
      'bad_usage',
      'There is nothing to remember.',
      'Give --remember with --pass-env, --allow-read, --allow-write, --allow-socket, --allow-host or their --verifier- forms.',
    );
  }
  const file = await rememberAllowances(await ownWorkspace(flags), wanted, cwd);
  err.line(err.paint('dim', oneLine(`Remembered for this workspace, in ${file}`)));
}
