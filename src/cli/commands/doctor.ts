import prettyBytes from 'pretty-bytes';
import type { Doctor } from '../../contract/doctor.ts';
import { locateProgram } from '../../executors/acp/locate.ts';
import { oneLine } from '../../platform/terminal-text.ts';
import { EXIT } from '../exit-code.ts';
import type { Flags } from '../flags.ts';
import { out, printJson } from '../output.ts';
import { withApp } from '../with-app.ts';

const LARGEST_WORKSPACES = 5;

export const doctor = (flags: Flags) =>
  withApp(flags, async ({ app }) => {
    const report = await app.doctor();
    if (flags.json) printJson(report);
    else printReport(report);
    return EXIT.done;
  });

const heading = (text: string) => out.line(`\n${out.paint('bold', text)}`);
const TEXT_COLUMN = 16;
const INDENT = ' '.repeat(TEXT_COLUMN);
const wrapped = (text: string) => out.wrap(oneLine(text), TEXT_COLUMN).join(`\n${INDENT}`);
const detail = (text: string) => out.line(INDENT + out.paint('dim', wrapped(text)));

function row(ready: boolean, name: string, text: string | null) {
  const mark = ready ? out.paint('green', '✓') : out.paint('yellow', '✗');
  out.line(`  ${mark} ${name.padEnd(11)} ${wrapped(text ?? '')}`);
}

function printReport({
  version,
  node,
  external_agents,
  model_providers,
  sandbox,
  write_log,
  network_filter,
  config,
  store,
}: Doctor) {
  out.line(`Chimera ${version} on Node ${node}`);

  heading('Agents (--agent KEY)');
  for (const { key, label, available, command, install_hint, notes } of external_agents) {
    row(available, key, available ? `${label}: ${command}` : install_hint);
    if (!available && locateProgram(key))
      detail(`\`chimera ${key}\` works without this. Only run, chat, race, the app and editors need it.`);
    if (notes) detail(notes);
  }

  heading('Models for the native loop (--agent native --model PROVIDER/NAME)');
  for (const { key, label, ready, fix } of model_providers) row(ready, key, ready ? label : fix);

  heading('Sandbox');
  row(sandbox.fix === null, sandbox.backend ?? 'none', sandbox.fix ?? 'A test write outside was refused.');
  row(write_log.available, 'write log', write_log.reason ?? 'The kernel reports who writes each file.');
  row(network_filter.available, 'network', network_filter.reason ?? 'A turn reaches only the listed hosts.');

  heading('Config');
  out.line(`  ${oneLine(config.path)}`);
  for (const { path, reason } of config.problems)
    row(false, 'problem', reason.includes(path) ? reason : `${path}: ${reason}`);

  heading('Store');
  out.line(`  ${oneLine(store.path)}: ${prettyBytes(store.bytes)} of ${prettyBytes(store.quota_bytes)}`);
  for (const { path, bytes } of store.workspaces
    .toSorted((a, b) => b.bytes - a.bytes)
    .slice(0, LARGEST_WORKSPACES))
    out.line(`  ${prettyBytes(bytes).padStart(9)}  ${oneLine(path)}`);
}
