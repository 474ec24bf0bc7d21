import { z } from 'zod';
import { TurnOptions } from './options.ts';
import { TurnPosture } from './session.ts';

/** All that an interface needs to show a turn's controls as they will take effect. */
export const NextTurn = TurnPosture.extend({
  configured: TurnOptions.pick({ model: true, mode: true, permissions: true, verify: true }).describe(
    'What the config files say, for a turn that leaves these out.',
  ),
  asking_modes: z
    .array(z.string())
    .nullable()
    .describe('The modes in which the agent asks before it acts, best first; null if it asks in every mode.'),
  demo: z.boolean().describe("The agent is the demo's scripted one."),
});
export type NextTurn = z.infer<typeof NextTurn>;
