import { ChimeraError } from '../../../platform/errors.ts';
import { sentence } from '../../../platform/sentence.ts';
import { notify, type Turn } from '../turn.ts';

/** An adviser whose provider fails, or who says nothing, is done without. A cancel or a limit still ends the turn. */
export async function optional(turn: Turn, who: string, advice: Promise<string>): Promise<string | null> {
  let reason = 'Its reply was empty.';
  try {
    const text = await advice;
    if (text) return text;
  } catch (error) {
    if (!(error instanceof ChimeraError) || turn.signal.aborted) throw error;
    reason = error.message;
  }
  notify(turn, 'role_failed', sentence`Going on without ${who}. ${reason}`);
  return null;
}
