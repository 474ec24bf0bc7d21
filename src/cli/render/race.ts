import { changeTotals } from '../../client/change-rows.ts';
import type { TurnEvent } from '../../contract/event.ts';
import type { Lane, Race } from '../../contract/race.ts';
import type { Receipt } from '../../contract/receipt.ts';
import { oneLine } from '../../platform/terminal-text.ts';
import { changeCount, duration, shortId, VERDICT_TONES } from '../../turns/report/receipt.ts';
import { counted, type Item, joined, listing, pathItems, type Section } from '../../turns/report/section.ts';
import type { Output } from '../output.ts';
import { printReceipt } from './receipt.ts';
import { printHeading, printSections } from './sections.ts';

const MAX_LINE = 160;
const LISTED = 8;

/** One line for what an attempt has just done, since the streams of several cannot share a terminal. */
export function printLaneEvent(output: Output, label: string, { event, data }: TurnEvent) {
  const line = (text: string) =>
    output.line(`${output.paint('cyan', label)}  ${oneLine(text.slice(0, MAX_LINE))}`);
  if (event === 'session') line('started');
  else if (event === 'tool' && data.status === 'completed') line(`✓ ${data.title}`);
  else if (event === 'tool' && data.status === 'failed') line(`✗ ${data.title}`);
  else if (event === 'changes') line(changeCount(data.changes));
  else if (event === 'done') line(joined('done', data.error?.message ?? data.verdict.state));
}

function attemptSection(attempt: Receipt, place: number, { lanes, winner }: Race): Section {
  const { turn_id, verdict, stopped_reason } = attempt;
  const lane = lanes.find((candidate) => candidate.turn_id === turn_id)!;
  const changes = attempt.changes.filter(({ by }) => by !== 'verifier');
  const { files, added, removed } = changeTotals(changes);
  const problem = (lane.error ?? attempt.error)?.message ?? (stopped_reason !== 'end_turn' && stopped_reason);
  const failing = verdict.checks.flatMap((check) => check.failing ?? []);
  const size = files > 0 && added !== null && `+${added} -${removed}`;
  const items: (Item | false)[] = [
    { note: joined(shortId(turn_id), changeCount(changes), size, duration(attempt)) },
    problem !== false && { note: `Stopped: ${problem}`, tone: 'bad' },
    verdict.state === 'abstained' && { note: verdict.reason ?? '' },
    ...pathItems(attempt.hazards).map((item): Item => ({ ...item, tone: 'bad' })),
    ...pathItems(verdict.tampering).map((item): Item => ({ ...item, tone: 'warn' })),
    ...failing.map((name) => ({ subject: name, note: 'failing' })),
  ];
  return {
    label: turn_id === winner ? `${place} winner` : `${place}`,
    tone: problem ? 'bad' : VERDICT_TONES[verdict.state],
    summary: joined(lane.label, verdict.state === 'none' ? 'no verdict' : verdict.state),
    items: items.filter((item) => item !== false),
  };
}

const unstartedSection = ({ label, error }: Lane): Section => ({
  label: '-',
  tone: 'bad',
  summary: joined(label, 'did not start'),
  items: error && error.code !== 'cancelled' ? [{ note: error.message }, { note: `Fix: ${error.fix}` }] : [],
});

export function printRace(output: Output, race: Race) {
  const { attempts, lanes, applied, winner, uncovered = [] } = race;
  printHeading(
    output,
    'Race',
    joined(counted(lanes.length, 'attempt'), race.status !== 'done' && race.status),
  );
  const sections = [
    ...attempts.map((attempt, index) => attemptSection(attempt, index + 1, race)),
    ...lanes.filter(({ turn_id }) => turn_id === null).map(unstartedSection),
    ...listing('Uncovered', 'warn', 'the copies lacked these', pathItems(uncovered)),
  ];
  printSections(output, sections, LISTED);
  if (applied) return printReceipt(output, applied);
  if (!attempts[0]) return;
  const id = shortId(attempts[0].turn_id);
  output.line(winner ? 'The workspace is unchanged.' : 'No attempt won. The workspace is unchanged.');
  output.line(
    output.paint('dim', joined(...['show', 'diff', 'race apply'].map((name) => `chimera ${name} ${id}`))),
  );
}
