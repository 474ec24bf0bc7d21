import { hash } from 'node:crypto';
import { executorError } from '../../platform/errors.ts';
import { sentence } from '../../platform/sentence.ts';

const WARN_AT = 2;
const STOP_AT = 7;
const WARNING =
  '\n\n[You have made these calls before, with the same results. Try something else, or stop and say what blocks you.]';

/**
 * Watches for steps that bring nothing new, be it one call again and again or a cycle of several.
 * The function that it returns takes each step, and gives a warning for the model or throws.
 */
export function watchRepetition() {
  const known = new Set<string>();
  let stale = 0;
  return (calls: { toolName: string; input: string }[], results: string[]): string => {
    // Durations and process ids differ between two runs of one command.
    const step = JSON.stringify([
      calls.map((call) => call.toolName + call.input),
      results.join().replace(/\d+/g, ''),
    ]);
    const key = hash('sha1', step);
    stale = known.has(key) ? stale + 1 : 0;
    known.add(key);
    if (stale < STOP_AT) return stale >= WARN_AT ? WARNING : '';
    throw executorError(
      'model_repeats',
      sentence`The model kept repeating ${calls[0]?.toolName} with the same result, so it was stopped.`,
      'Continue with a more specific message, or choose another model.',
    );
  };
}
