import type { MemoryFact } from '../../contract/native.ts';
import { editFact, forgetFact, listFacts, rememberFact } from '../../executors/native/memory/facts.ts';
import { findWorkspace } from '../../platform/find-workspace.ts';
import { oneLine } from '../../platform/terminal-text.ts';
import { EXIT } from '../exit-code.ts';
import type { Flags } from '../flags.ts';
import { err, out, printJson } from '../output.ts';

const workspaceOf = (flags: Flags) => findWorkspace(process.cwd(), flags.C).workspace;

function factLine({ id, text, workspace, tainted_by, standing }: MemoryFact) {
  const scope = out.paint('dim', workspace === null ? 'user     ' : 'workspace');
  const taint = tainted_by ? out.paint('yellow', oneLine(`  (learned after reading ${tainted_by})`)) : '';
  return `${out.paint('cyan', String(id).padStart(4))}  ${scope}  ${oneLine(text)}${standing ? out.paint('dim', '  (always sent)') : taint}`;
}

function report(verb: string, fact: MemoryFact, flags: Flags) {
  if (flags.json) printJson(fact);
  else out.line(`${verb} fact ${fact.id}: ${oneLine(fact.text)}`);
  return EXIT.done;
}

export function list(flags: Flags) {
  const facts = listFacts(workspaceOf(flags));
  if (flags.json) printJson(facts);
  else if (facts.length === 0) err.line('No facts yet. `chimera memory add "…"` keeps one.');
  else out.line(facts.map(factLine).join('\n'));
  return EXIT.done;
}

export const add = (text: string, flags: Flags & { user?: boolean }) =>
  report('Kept', rememberFact({ text, workspace: flags.user ? null : workspaceOf(flags) }), flags);

export const edit = (id: number, text: string, flags: Flags) => report('Changed', editFact(id, text), flags);

export const forget = (id: number, flags: Flags) => report('Forgot', forgetFact(id), flags);
