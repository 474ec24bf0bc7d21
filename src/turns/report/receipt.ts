import { type ChangeRow, type ChangeTotals, changeTotals, groupChanges } from '../../client/change-rows.ts';
import { shownVerdict } from '../../client/shown-verdict.ts';
import type { Change } from '../../contract/change.ts';
import { patternFor } from '../../contract/host-pattern.ts';
import type { Receipt, StoppedReason } from '../../contract/receipt.ts';
import type { Verdict } from '../../contract/verdict.ts';
import { oneLine } from '../../platform/terminal-text.ts';
import { clipEnd } from '../../platform/text/clip.ts';
import {
  counted,
  gitSection,
  grouped,
  type Item,
  joined,
  listing,
  pathItems,
  type Section,
  type Tone,
} from './section.ts';
import { evidenceSections } from './evidence.ts';

export const shortId = (id: string) => id.slice(0, 8);

export const changedAnything = ({ changes, folders, git }: Receipt) =>
  changes.length + folders.length + git.length > 0;

export const whoRan = ({ executor, external }: Receipt) => external ?? executor;

/** The start of the turn's message. */
export const subjectOf = ({ message }: Pick<Receipt, 'message'>, length: number) =>
  clipEnd(oneLine(message.trim().split('\n', 1)[0]!), length);

export function duration({ timing_ms }: Receipt) {
  const ms = Object.values(timing_ms).reduce((sum, part) => sum + part, 0);
  if (ms < 1000) return `${ms} ms`;
  const seconds = Math.round(ms / 1000);
  return seconds < 60 ? `${(ms / 1000).toFixed(1)} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** In a list, a stale pass is not green. */
export const listedTone = (state: Verdict['state'], stale: boolean) =>
  stale && state === 'passed' ? undefined : VERDICT_TONES[state];

export const VERDICT_TONES: Record<Verdict['state'], Tone | undefined> = {
  passed: 'good',
  failed: 'bad',
  abstained: 'warn',
  pending: undefined,
  none: undefined,
};

const STOPS: Record<Exclude<StoppedReason, 'end_turn'>, string> = {
  cancelled: 'cancelled',
  error: 'the executor failed',
  timeout: 'out of time',
  interrupted: 'Chimera was interrupted',
  refusal: 'the model refused',
  max_tokens: "at the model's limit of tokens",
  max_steps: 'at the limit of steps',
  budget: 'at the limit of cost',
};

/** What a reader needs from a receipt, the most urgent first. `full` also spells out what seldom matters. */
export function receiptSections(receipt: Receipt, full = false): Section[] {
  const { hazards, git, uncovered, taint_sources } = receipt;
  return [
    ...listing('Hazards', 'bad', 'read these before you run anything here', pathItems(hazards)),
    ...stopSection(receipt),
    ...verdictSections(shownVerdict(receipt), receipt),
    changesSection(receipt, full),
    ...listing(
      'Folders',
      undefined,
      '',
      receipt.folders.map(({ path, kind }) => ({
        mark: markOf(kind),
        subject: path,
        note: kind === 'modified' ? 'new mode' : 'empty',
      })),
    ),
    ...gitSection(git),
    ...callsSection(receipt),
    ...listing('Uncovered', 'warn', 'undo cannot bring these back', pathItems(uncovered)),
    ...blockedSection(receipt),
    ...listing(
      'Git config',
      'warn',
      'these can run a program, so they apply in the sandbox only; to use them yourself, run',
      (receipt.inside_only ?? []).map(({ command }) => ({ subject: command })),
    ),
    ...listing(
      'Kept',
      undefined,
      "from the sandbox's own folders",
      (receipt.kept_files ?? []).map(({ path, copy }) => ({ subject: copy, note: `written as ${path}` })),
    ),
    ...listing(
      'Tainted',
      'warn',
      'it read content that is not trusted',
      taint_sources.map(({ kind, source }) => ({ subject: source, note: kind })),
    ),
    ...listing(
      'Unanswered',
      'warn',
      'the agent asked, and went on without an answer',
      (receipt.questions ?? []).flatMap(({ status, message }) =>
        status === 'answered' ? [] : { subject: message },
      ),
    ),
    ...networkSection(receipt),
    ...permissionSections(receipt),
    sandboxSection(receipt, full),
    ...usageSection(receipt),
    ...undoSection(receipt),
  ];
}

export const blockedSection = ({ blocked }: Receipt) =>
  listing(
    'Blocked',
    'warn',
    'to allow it, add the option; with --remember it is kept for this workspace',
    blocked.map(({ reason, allow }) => ({ subject: allow, note: reason })),
  );

function networkSection({ network }: Receipt): Section[] {
  const hosts = (allowed: boolean) =>
    [
      ...new Set(
        network?.flatMap((each) => (each.allowed === allowed ? patternFor(each.host, each.port) : [])),
      ),
    ].join(', ');
  const summary = joined(hosts(true), hosts(false) && `refused: ${hosts(false)}`);
  return summary ? [{ label: 'Network', summary }] : [];
}

function stopSection({ stopped_reason, error }: Receipt): Section[] {
  if (stopped_reason === 'end_turn' && !error) return [];
  const [message, ...details] = error?.message.split('\n') ?? [];
  return [
    {
      label: 'Stopped',
      tone: error ? 'bad' : 'warn',
      summary: message ?? STOPS[stopped_reason as keyof typeof STOPS],
      output: details.join('\n'),
      items: error ? [{ note: `Fix: ${error.fix}` }] : [],
    },
  ];
}

export function verdictSections(
  verdict: Verdict,
  { rechecked, fix_rounds }: Partial<Receipt> = {},
): Section[] {
  const { state, command, source, reason, stale, before, newly_failing, tampering, output } = verdict;
  const failed = state === 'failed';
  const items: (Item | false)[] = [
    command !== null && { subject: command, note: source ? `from ${source}` : '' },
    stale && { note: 'Stale: files changed while or after the checks ran.', tone: 'warn' },
    !!rechecked && {
      note: `Run again on later files: ${rechecked.state}${rechecked.stale ? ' (also stale)' : ''}.`,
      tone: VERDICT_TONES[rechecked.state],
    },
    ...(newly_failing ?? []).map((name): Item => ({ subject: name, note: 'newly failing', tone: 'bad' })),
  ];
  return [
    {
      label: 'Verdict',
      tone: VERDICT_TONES[state],
      summary: joined(
        state,
        reason,
        before === 'failed' && (failed ? 'it failed before the turn too' : 'it failed before the turn'),
        before === 'passed' && failed && 'it passed before the turn',
        fix_rounds && `after ${counted(fix_rounds, 'fix round')}`,
      ),
      items: items.filter((item) => item !== false),
      output: failed || state === 'abstained' ? (verdict.outdated_tests && verdict.tests_diff) || output : '',
    },
    ...listing('Tampering', 'warn', 'the turn changed tests, or how they run', pathItems(tampering)),
    ...evidenceSections(verdict),
  ];
}

function fileCount({ files, ignored }: ChangeTotals) {
  if (files > 0) return counted(files, 'file');
  return ignored > 0 ? `${grouped(ignored)} ignored` : 'no changes';
}

/** Ignored files are counted only where nothing else changed. */
export const changeCount = (changes: Change[]) => fileCount(changeTotals(changes));

const lineCounts = ({ added, removed }: Pick<Change, 'added' | 'removed'>) =>
  [added && `+${grouped(added)}`, removed && `-${grouped(removed)}`].filter(Boolean).join(' ');

const AUTHORS: Record<Change['by'], string> = {
  executor: '',
  verifier: 'by the checks',
  unknown: 'perhaps yours: undo keeps it without --all',
  late: 'written after the turn',
};

const OBSERVED_AUTHORS = { ...AUTHORS, unknown: "someone else's: undo keeps it without --all" };

const markOf = (kind: ChangeRow['kind']) => kind[0]!.toUpperCase();

const isCache = ({ by, ignored, kind }: ChangeRow) => by === 'verifier' && ignored && kind !== 'deleted';

export function changesSection(
  { changes, executor, attribution }: Pick<Receipt, 'changes' | 'executor'> & Partial<Receipt>,
  full: boolean,
): Section {
  const item = (row: ChangeRow): Item => {
    const { path, from, kind, by, reported, ignored, binary, outside_write_region, count, undone } = row;
    // A command reports nothing, so its silence says nothing.
    const unmentioned = executor !== 'command' && by === 'executor' && !reported;
    const standsOut =
      outside_write_region || (!ignored && (unmentioned || by === 'unknown' || by === 'late'));
    return {
      mark: markOf(kind),
      from,
      subject: path,
      tone: standsOut ? 'warn' : undefined,
      note: joined(
        count && counted(count, 'file'),
        binary ? 'binary' : lineCounts(row),
        ignored && 'ignored',
        unmentioned && 'not mentioned',
        (attribution === 'observed' ? OBSERVED_AUTHORS : AUTHORS)[by],
        outside_write_region && 'outside the write region',
        undone && (undone === 'all' ? 'undone' : 'undone in part'),
      ),
    };
  };
  const { rows, totals } = groupChanges(changes);
  // A test runner leaves a cache in each folder, and together they take one line.
  const caches = full ? [] : rows.filter(isCache);
  const cached = caches.reduce((sum, { count = 1 }) => sum + count, 0);
  return {
    label: 'Changes',
    summary:
      changes.length === 0
        ? 'none'
        : joined(
            fileCount(totals),
            lineCounts(totals),
            totals.files && totals.ignored && `and ${grouped(totals.ignored)} ignored`,
          ),
    items:
      caches.length > 1
        ? [
            ...rows.filter((row) => !isCache(row)).map(item),
            { note: joined(`and ${counted(cached, 'file')}`, 'ignored', AUTHORS.verifier) },
          ]
        : rows.map(item),
  };
}

const NAMED_A_CALL = 3;

/** With one call that changed files, the list of changes says it all. */
function callsSection({ calls }: Receipt): Section[] {
  const items = calls.flatMap(({ number, title, paths }) => {
    if (!paths?.length) return [];
    const more = paths.length > NAMED_A_CALL ? `and ${grouped(paths.length - NAMED_A_CALL)} more` : [];
    return {
      subject: `${number}. ${subjectOf({ message: title }, 48)}`,
      note: paths.slice(0, NAMED_A_CALL).concat(more).join(', '),
    };
  });
  return items.length > 1
    ? listing('Calls', undefined, 'undo --from-call N takes back that one and all after it', items)
    : [];
}

function permissionSections(receipt: Receipt): Section[] {
  const { permissions, auto_approved, refused_writes, refused_reads } = receipt;
  const titled = (answer: string, by?: string) =>
    permissions
      .filter((permission) => permission.answer === answer && (!by || permission.by === by))
      .map(({ title, reason, armed_by, by }): Item => ({
        subject: title,
        note: joined(by === 'user' ? 'by you' : reason, armed_by && `after reading ${armed_by}`),
      }));
  const granted = [...titled('allowed', 'user'), ...auto_approved.map((subject) => ({ subject }))];
  // A denied request that names its file is one refusal, not two.
  const named = new Set(
    permissions.flatMap(({ answer, title, paths }) =>
      answer === 'denied' && paths.length === 1 && title.includes(paths[0]!) ? paths : [],
    ),
  );
  const refused = [
    ...titled('denied'),
    ...pathItems([...refused_writes, ...refused_reads].filter(({ path }) => !named.has(path))),
  ];
  const unasked = auto_approved.length > 0 && `${grouped(auto_approved.length)} without asking`;
  return [
    ...listing('Refused', 'warn', '', refused),
    ...listing('Granted', undefined, joined(counted(granted.length, 'request'), unasked), granted),
  ];
}

function sandboxSection({ sandbox, env_forwarded, env_withheld }: Receipt, full: boolean): Section {
  return {
    label: 'Sandbox',
    tone: sandbox.active ? undefined : 'warn',
    summary: joined(
      sandbox.active ? (sandbox.backend ?? 'active') : 'none',
      env_forwarded.length && `forwarded ${env_forwarded.join(', ')}`,
      env_withheld.length &&
        `withheld ${full ? env_withheld.join(', ') : counted(env_withheld.length, 'variable')}`,
    ),
  };
}

const dollars = (usd: number) => `$${usd > 0 && usd < 0.01 ? usd.toPrecision(2) : usd.toFixed(2)}`;

function usageSection(receipt: Receipt): Section[] {
  const { executor, model, steps, prompt_tokens, completion_tokens, usd, fused, memory_facts_used } = receipt;
  if (executor === 'command') return [];
  const figure = (value: number | null) => (value === null ? 'unknown' : grouped(value));
  const summary = joined(
    model,
    steps !== null && counted(steps, 'step'),
    prompt_tokens === null && completion_tokens === null
      ? 'tokens unknown'
      : `tokens ${figure(prompt_tokens)} in, ${figure(completion_tokens)} out`,
    usd === null ? 'cost unknown' : dollars(usd),
    fused && 'fused',
    memory_facts_used && `${counted(memory_facts_used, 'fact')} from memory`,
  );
  return [{ label: 'Usage', summary }];
}

export const undoStatus = ({ expired, undone, partly_undone }: Receipt) =>
  (undone && 'undone') || (partly_undone && 'partly undone') || (expired && 'expired') || null;

function undoSection(receipt: Receipt): Section[] {
  const status = undoStatus(receipt);
  const summary = joined(
    status,
    receipt.replaced_by && `replaced by ${shortId(receipt.replaced_by)}`,
    receipt.replaces && `an edit of ${shortId(receipt.replaces)}, in place of that turn and the later ones`,
    receipt.expired && 'its snapshots were freed, so it stays as it is',
  );
  return summary ? [{ label: 'State', tone: 'warn', summary }] : [];
}
