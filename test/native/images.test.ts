import { expect, test } from 'vitest';
import { PIXEL_PNG } from '../support/pixel.ts';
import { tempFolder } from '../support/tree.ts';
import { runTurn, startProxy, useModel, WIRE_MODELS } from './harness.ts';

const model = useModel();
const data = PIXEL_PNG.toString('base64');
const url = `data:image/png;base64,${data}`;
const ON_THE_WIRE = {
  anthropic: { type: 'image', source: { type: 'base64', media_type: 'image/png', data } },
  openai: { type: 'input_image', image_url: url },
  google: { inlineData: { mimeType: 'image/png', data } },
  openrouter: { type: 'image_url', image_url: { url } },
  local: { type: 'image_url', image_url: { url } },
};

test.for(WIRE_MODELS)("an attached image reaches %s in that provider's own format", async (name) => {
  const { bodies } = await startProxy(model);
  await runTurn(tempFolder(), {
    model: name,
    attachments: [{ type: 'image', media_type: 'image/png', data }],
  });
  const [{ messages, input, contents }] = bodies;
  const { content, parts } = (messages ?? input ?? contents).at(-1);
  expect((content ?? parts).at(-1)).toMatchObject(ON_THE_WIRE[name.split('/')[0]]);
});
