import { PROGRESS_NOTICES } from '../../client/progress-notices.ts';
import type { NewEvent, TurnEvent } from '../../contract/event.ts';
import { splitPassages } from './split-markdown.ts';

export type Step = NewEvent<
  'token' | 'tool' | 'edit' | 'plan' | 'permission' | 'question' | 'notice' | 'error' | 'verified'
>;

/** What a turn's events add up to so far. */
export interface Timeline {
  lastId: number;
  steps: Step[];
  /** Where each step that later events update stands. */
  places: Map<string, number>;
  /** What the turn is busy with, when that is not the agent's work. */
  progress: string | null;
}

const PASSING_NOTICES = new Set([...PROGRESS_NOTICES, 'waiting_for_agent']);

export const EMPTY_TIMELINE: Timeline = { lastId: 0, steps: [], places: new Map(), progress: null };

/** Events that were seen before are skipped, so a stream may resume from any earlier point. */
export function addEvents(timeline: Timeline, events: TurnEvent[]): Timeline {
  let { lastId, progress } = timeline;
  const steps = [...timeline.steps];
  const places = new Map(timeline.places);
  let text = '';

  function endText() {
    if (!text) return;
    const last = steps.at(-1);
    if (last?.event === 'token') steps.pop();
    const whole = last?.event === 'token' ? last.data.text + text : text;
    for (const passage of splitPassages(whole)) steps.push({ event: 'token', data: { text: passage } });
    text = '';
  }

  function place(step: Step, key?: string) {
    const known = key === undefined ? undefined : places.get(key);
    if (known === undefined) endText();
    if (key !== undefined) places.set(key, known ?? steps.length);
    steps[known ?? steps.length] = step;
  }

  for (const event of events) {
    if (event.id <= lastId) continue;
    lastId = event.id;
    progress = null;
    switch (event.event) {
      case 'token':
        text += event.data.text;
        break;
      case 'tool':
      case 'permission':
      case 'question':
        place(event, `${event.event} ${event.data.id}`);
        break;
      case 'plan':
        place(event, 'plan');
        break;
      case 'notice':
        if (PASSING_NOTICES.has(event.data.code)) progress = event.data.message;
        else place(event);
        break;
      case 'edit':
      case 'error':
      case 'verified':
        place(event);
    }
  }
  endText();
  return { lastId, steps, places, progress };
}

export const pendingPermissions = (timeline: Timeline) =>
  timeline.steps.flatMap((step) =>
    step.event === 'permission' && step.data.answer === 'pending' ? [step.data] : [],
  );

export const pendingQuestions = (timeline: Timeline) =>
  timeline.steps.flatMap((step) =>
    step.event === 'question' && step.data.status === 'pending' ? [step.data] : [],
  );
