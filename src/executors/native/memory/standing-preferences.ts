import type { MemoryFact } from '../../../contract/native.ts';

/** "Always", "never" and "every time", in the screen's languages and a few more. */
const RULE_WORDS =
  /\b(always|never|every (time|answer|reply)|from now on|siempre|nunca|sempre|mai|toujours|jamais|immer|niemals)\b|常に|必ず|いつも|絶対に|決して|毎回|总是|始终|永远|항상|всегда|никогда/i;

/**
 * A standing preference goes with every message. Unless it was said which a fact is, that is one about the
 * user, or one worded as a rule. A tainted fact never is: it would taint every conversation.
 */
export const isStanding = (
  { text, workspace, tainted_by }: Pick<MemoryFact, 'text' | 'workspace' | 'tainted_by'>,
  stated: boolean | null,
) => tainted_by === null && (stated ?? (workspace === null || RULE_WORDS.test(text)));
