import { askText } from '../models/ask.ts';
import { JUDGE, PANELLIST, SYNTHESIZE } from '../prompts.ts';
import { notify, type Turn } from '../turn.ts';
import { sentence } from '../../../platform/sentence.ts';
import { optional } from './optional-adviser.ts';

const wording = (answer: string) => answer.replace(/\s+/g, ' ').replace(/\.$/, '');

/** Panel, judge, synthesizer. Gives what the loop should act on; null when no member answered. */
export async function fuse(turn: Turn, question: string): Promise<string | null> {
  const { panel, plan, edit } = turn.cast;
  // All are waited for, even when one meets a limit, so that every call is counted.
  const settled = await Promise.allSettled(
    panel.map((model) =>
      optional(turn, sentence`the panel member ${model.id}`, askText(turn, model, PANELLIST, question)),
    ),
  );
  const answers = settled.flatMap((member) => {
    if (member.status === 'rejected') throw member.reason;
    return member.value ?? [];
  });
  const [first = null] = answers;
  if (answers.length < 2) return first;

  function fused(result: string | null, how: string) {
    if (result === null) return first;
    turn.meter.fused = true;
    notify(turn, 'fused', sentence`${answers.length} of ${panel.length} panel members answered. ${how}`);
    return result;
  }
  if (new Set(answers.map(wording)).size === 1)
    return fused(first, 'They said the same, so no judge was needed.');

  const chair = plan ?? edit;
  const record = [question, ...answers.map((answer, index) => `## Answer ${index + 1}\n\n${answer}`)].join(
    '\n\n',
  );
  const analysis = await optional(turn, sentence`the judge`, askText(turn, chair, JUDGE, record));
  if (analysis === null) return first;
  if (/^\W*AGREED\b/.test(analysis)) return fused(first, 'The judge found that they agree.');
  const synthesis = askText(turn, chair, SYNTHESIZE, `${record}\n\n## The judge's analysis\n\n${analysis}`);
  return fused(
    await optional(turn, sentence`the synthesizer`, synthesis),
    sentence`The judge found:\n${analysis}`,
  );
}
