// A model server that answers in the Gemini API's own wire format, which the scripted model cannot block a request in.
import { startSite } from '../native/harness.ts';

const usageMetadata = { promptTokenCount: 9, totalTokenCount: 9 };
const safetyRatings = [{ category: 'HARM_CATEGORY_DANGEROUS_CONTENT', probability: 'HIGH', blocked: true }];

export const BLOCKS = {
  prompt: { promptFeedback: { blockReason: 'SAFETY', safetyRatings } },
  answer: { candidates: [{ finishReason: 'SAFETY', index: 0, safetyRatings }] },
};

/** Answers "Done.", or with `block` to a request that holds the word "forbidden". `bodies` are the requests. */
export async function startGeminiServer(block) {
  const bodies = [];
  const site = await startSite(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    bodies.push(JSON.parse(body));
    const done = {
      candidates: [{ content: { role: 'model', parts: [{ text: 'Done.' }] }, finishReason: 'STOP' }],
    };
    const chunk = JSON.parse(body).contents.some((content) => JSON.stringify(content).includes('forbidden'))
      ? block
      : done;
    response.setHeader('content-type', 'text/event-stream');
    response.end(`data: ${JSON.stringify({ ...chunk, usageMetadata })}\r\n\r\n`);
  });
  return { ...site, bodies };
}
