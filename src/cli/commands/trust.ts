import { loadSettings } from '../../platform/config/load.ts';
import { revokeTrust, trustProject } from '../../platform/config/trust.ts';
import { ChimeraError, notFound } from '../../platform/errors.ts';
import { PROJECT_CONFIG } from '../../platform/paths.ts';
import { wholeText } from '../../platform/terminal-text.ts';
import { confirm } from '../ask.ts';
import { EXIT } from '../exit-code.ts';
import type { Flags } from '../flags.ts';
import { canAsk } from '../follow.ts';
import { interruptSignal } from '../interrupt.ts';
import { err, out, printJson } from '../output.ts';
import { ownWorkspace } from '../own-workspace.ts';
import { printSections } from '../render/sections.ts';

/** At a terminal it shows the file and asks. In a script, running it is the consent. */
export async function trust(flags: Flags & { revoke?: boolean; yes?: boolean }) {
  const workspace = await ownWorkspace(flags);
  if (flags.revoke) {
    revokeTrust(workspace);
    if (flags.json) printJson({ workspace, trusted: false });
    else out.line(`${PROJECT_CONFIG} is not trusted.`);
    return EXIT.done;
  }

  const { project } = await loadSettings(workspace);
  if (!project)
    throw notFound(
      'no_project_config',
      `${workspace} has no ${PROJECT_CONFIG}.`,
      'There is nothing to trust.',
    );
  const { path, text, digest, trusted, waiting } = project;
  const asks = canAsk() && !flags.yes && !trusted;
  if (asks || !flags.json) {
    printSections(asks ? err : out, [
      { label: 'File', summary: path, output: wholeText(text) },
      ...(waiting.length > 0
        ? [{ label: 'Waiting', tone: 'warn' as const, summary: waiting.join(', ') }]
        : []),
    ]);
  }
  if (asks && !(await confirm('Let it run commands and loosen the sandbox?', interruptSignal()))) {
    const message = `${PROJECT_CONFIG} stays untrusted.`;
    throw new ChimeraError('cancelled', { code: 'cancelled', message, fix: 'Answer y to trust it.' });
  }
  trustProject(workspace, digest);
  if (flags.json) printJson({ workspace, trusted: true, path, digest });
  else out.line('Trusted, until its content changes.');
  return EXIT.done;
}
