import { z } from 'zod';
import { answerTexts } from '../../../client/question-values.ts';
import type { QuestionField } from '../../../contract/question.ts';
import { defineTool } from './tool.ts';

const OPTIONAL = { title: null, description: null, required: false, default: null, min: null, max: null };

export const askUser = defineTool({
  name: 'ask_user',
  description:
    'Asks the user and waits for the answer. Only for a decision that you cannot make from the request or the code.',
  kind: 'other',
  needs: 'read_only',
  input: z.object({
    question: z.string().min(1),
    options: z
      .array(z.string().min(1))
      .max(10)
      .default([])
      .describe('The likely answers. The user can also write another.'),
  }),
  prepare: ({ question, options }, { host }) => ({
    title: `Ask ${question}`,
    kind: 'read',
    async run() {
      const offered = [...new Set(options)].map((value) => ({ value, label: value, description: null }));
      const choice: QuestionField = { ...OPTIONAL, name: 'choice', type: 'choice', options: offered };
      const text: QuestionField = { ...OPTIONAL, name: 'text', type: 'text', options: [] };
      const asked = await host.ask({
        message: question,
        fields: offered.length > 0 ? [choice, text] : [text],
      });
      const answer = answerTexts(asked).join('\n');
      return (
        answer ||
        `No answer. ${asked.reason ?? 'The user skipped it.'} Decide by yourself, and say what you assumed.`
      );
    },
  }),
});
