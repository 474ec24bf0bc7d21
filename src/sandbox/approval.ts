import type { Permission, TaintSource } from '../contract/permission.ts';
import type { Settings } from '../platform/settings.ts';
import { sentence } from '../platform/sentence.ts';

export interface Situation {
  settings: Pick<Settings, 'permissions' | 'approval'>;
  /** Every action of this executor passes the gate. */
  mediated: boolean;
  /** Someone is there to answer. */
  interactive: boolean;
  taint: TaintSource[];
}

export type Ruling =
  | { action: 'allow' }
  | { action: 'ask' | 'deny'; reason: string; armedBy?: string; fix: string };

const ALLOW: Ruling = { action: 'allow' };

/** What to do with a request whose paths are within the file rules and the write region. */
export function ruleOnRequest(
  request: { kind: Permission['kind']; needsPerson?: string },
  situation: Situation,
): Ruling {
  const { settings, mediated, interactive } = situation;
  const { kind, needsPerson } = request;
  if (kind === 'read' && mediated) return ALLOW;
  if (settings.permissions === 'deny') {
    return {
      action: 'deny',
      reason: 'Permission requests are set to be denied.',
      fix: 'Use --permissions allow or ask.',
    };
  }
  // The native loop's only `other` keeps a fact, which is labelled as tainted instead.
  const armed = (mediated && kind !== 'other') || settings.approval === 'always';
  const approval = armed ? ruleOnApproval(situation) : ALLOW;
  if (approval.action !== 'allow') return approval;
  if (needsPerson)
    return ask(
      situation,
      needsPerson,
      'Run it where someone can answer, or see `chimera doctor` for a sandbox.',
    );
  if (settings.permissions === 'ask')
    return ask(
      situation,
      'Chimera is set to ask you first.',
      'Run it in a terminal, or use --permissions allow.',
    );
  if (kind === 'leave_plan' && interactive)
    return ask(situation, 'Leaving plan mode is your decision.', 'Answer the request.');
  return ALLOW;
}

/** The approval gate, for an action that passes through Chimera. Untrusted content arms it. */
export function ruleOnApproval(situation: Situation): Ruling {
  const { settings, taint } = situation;
  if (settings.approval === 'never') return ALLOW;
  const fix = 'Run it where someone can answer, or use --approval never.';
  const source = taint.at(-1)?.source;
  if (source !== undefined) {
    return {
      ...ask(situation, sentence`The conversation holds untrusted content from ${source}.`, fix),
      armedBy: source,
    };
  }
  return settings.approval === 'always'
    ? ask(situation, 'Every action is set to need approval.', fix)
    : ALLOW;
}

const ask = ({ interactive }: Situation, reason: string, fix: string) =>
  interactive
    ? ({ action: 'ask', reason, fix } as const)
    : ({ action: 'deny', reason: sentence`${reason} Nobody was there to ask.`, fix } as const);
