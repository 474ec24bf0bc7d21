import { z } from 'zod';
import { clipMiddle } from '../../../platform/text/clip.ts';
import { EXPLORE } from '../prompts.ts';
import { investigate } from '../roles/investigate.ts';
import { defineTool } from './tool.ts';

export const explore = defineTool({
  name: 'explore',
  description:
    'Has another model read the project and answer one question with a summary. For a broad search whose details you do not need. It sees nothing of this conversation.',
  kind: 'think',
  needs: 'read_only',
  parallel: true,
  input: z.object({ question: z.string().min(1) }),
  prepare: ({ question }, turn) => ({
    title: `Explore: ${question.split('\n', 1)[0]}`,
    kind: 'read',
    run: async () =>
      clipMiddle(await investigate(turn, turn.cast.explore, EXPLORE, question), turn.pageLength) ||
      'Nothing was found.',
  }),
});
