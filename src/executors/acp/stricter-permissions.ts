import { sentence } from '../../platform/sentence.ts';
import type { TurnInput } from '../executor.ts';
import type { Traits } from './catalogue.ts';
import { chooseMode } from './choices.ts';
import type { LiveAgent } from './live-agent.ts';
import type { AgentState } from './saved-state.ts';

/**
 * Under `allow` an agent may be in a mode in which it makes no requests. If the user makes the permissions
 * stricter while it works, it is put in one that does. Where that cannot be done, the user is told.
 */
export function followTightening(
  agent: LiveAgent,
  traits: Traits,
  state: AgentState,
  input: TurnInput,
): Disposable {
  const { settings, tightened } = input;
  async function makeItAsk() {
    const before = agent.declared.features.mode;
    const displaced = await chooseMode(
      agent,
      { ...settings, mode: undefined },
      traits,
      state.displacedMode,
    ).catch(() => null);
    state.displacedMode = displaced ?? state.displacedMode;
    agent.showFeatures();
    if (
      displaced === null ||
      traits.askingEnv ||
      (traits.modeWaits && before !== agent.declared.features.mode)
    )
      agent.link?.notice(
        'tightens_later',
        sentence`${traits.label} cannot be made to ask in the middle of a turn, so it may still act unasked. Stop the turn to be sure.`,
      );
  }
  const listener = () => void makeItAsk();
  if (settings.permissions === 'allow') tightened?.addEventListener('change', listener, { once: true });
  else listener();
  return { [Symbol.dispose]: () => tightened?.removeEventListener('change', listener) };
}
