import { sentence } from '../../../platform/sentence.ts';
import { notify, type Turn } from '../turn.ts';
import { admit } from '../untrusted.ts';
import { searchFacts, standingFacts } from './facts.ts';

/** A task shares its workspace's facts. */
const projectOf = ({ policy, workspace }: Turn['input']) => policy.task?.origin ?? workspace;

/** The standing preferences go in the system prompt, where a summary of the history cannot drop them. Past a page, the oldest are left out. */
export function standingPreferences(turn: Turn): string {
  const facts = standingFacts(projectOf(turn.input));
  let room = turn.pageLength;
  const sent = facts.filter(({ text }) => (room -= text.length) >= 0).toReversed();
  if (sent.length < facts.length)
    notify(
      turn,
      'preferences_cut',
      sentence`Only the newest ${sent.length} of ${facts.length} standing preferences fit. The others are sent when they share words with the message.`,
    );
  for (const { id } of sent) turn.meter.factsUsed.add(id);
  const lines = sent.map(({ text }) => `- ${turn.host.mask(text)}`);
  return lines.length > 0
    ? `The user's standing preferences. Follow them in every reply:\n${lines.join('\n')}`
    : '';
}

/** The facts about `subject`, as the model gets them. One that was learned while tainted taints this conversation. */
export function recallFacts({ host, input, meter }: Turn, subject: string, known?: number[]): string {
  const lines = searchFacts(projectOf(input), subject, known).map(({ id, text, tainted_by }) => {
    meter.factsUsed.add(id);
    if (tainted_by === null) return `- ${text}`;
    return admit(host, { kind: 'memory', source: `fact ${id}, learned after ${tainted_by}` }, text);
  });
  return lines.length > 0 ? `Remembered from earlier conversations:\n${lines.join('\n')}` : '';
}
