import { z } from 'zod';
import { type Message, userMessage } from '../history.ts';
import { briefing } from '../roles/plan-and-review.ts';
import { fuse } from '../roles/fusion.ts';
import { defineTool } from './tool.ts';

/** The opening plan is made before any file is read. This lets the loop ask again once it knows more. */
export const consultPanel = (messages: Message[]) =>
  defineTool({
    name: 'consult_panel',
    description:
      'Puts a hard decision to a panel of models, which see this conversation. It is slow and costly: keep it for when you are stuck.',
    kind: 'think',
    needs: 'read_only',
    input: z.object({ question: z.string().min(1) }),
    prepare: ({ question }, turn) => ({
      title: `Consult the panel: ${question.split('\n', 1)[0]}`,
      kind: 'read',
      run: async () =>
        (await fuse(turn, briefing(turn, turn.cast.panel, [...messages, userMessage(question)]))) ??
        'No member answered.',
    }),
  });
