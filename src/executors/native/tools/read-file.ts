import { dirname, extname } from 'node:path';
import { z } from 'zod';
import { newInstructions } from '../instructions.ts';
import { decodeText } from '../text-file.ts';
import { noteSeen, readBytes } from './file-state.ts';
import { pageOfLines } from './page.ts';
import { absolutePath, defineTool, type Outcome, pathArgument, shownPath } from './tool.ts';

// An image of this size is 5 MB in base64, which is the lowest limit among the providers.
const MAX_IMAGE_BYTES = 3_750_000;
// By content: a provider refuses an image of another type than was said, and then on every later step too.
const IMAGE_TYPES = Object.entries({
  png: /^\x89PNG\r\n/,
  jpeg: /^\xff\xd8\xff/,
  gif: /^GIF8[79]a/,
  webp: /^RIFF.{4}WEBP/s,
});

function asImage(path: string, bytes: Buffer): Outcome | undefined {
  const [type] = IMAGE_TYPES.find(([, start]) => start.test(bytes.toString('latin1', 0, 12))) ?? [];
  if (!type || !/^\.(png|jpe?g|gif|webp)$/i.test(extname(path))) return undefined;
  if (bytes.length > MAX_IMAGE_BYTES)
    throw new Error(`${path} has ${bytes.length} bytes; an image may have ${MAX_IMAGE_BYTES}.`);
  return {
    ok: true,
    text: `${path} is an image, which follows.`,
    image: { mediaType: `image/${type}`, base64: bytes.toString('base64') },
  };
}

export const readFile = defineTool({
  name: 'read_file',
  description:
    'Reads a text file as numbered lines, or shows an image. A long file comes in pages, and each says how to get the next.',
  kind: 'read',
  needs: 'read_only',
  parallel: true,
  input: z.object({
    path: pathArgument,
    line: z.int().min(1).default(1).describe('The first line.'),
    limit: z.int().min(1).default(2000).describe('The most lines to read.'),
    column: z.int().min(1).default(1).describe('Where to start in the first line.'),
  }),
  prepare({ path: given, ...page }, turn) {
    const path = absolutePath(turn, given);
    return {
      title: `Read ${shownPath(turn, path)}`,
      kind: 'read',
      paths: [path],
      async run() {
        const bytes = await readBytes(turn, path);
        if (!bytes) throw new Error(`${given} does not exist.`);
        noteSeen(turn, path, bytes);
        const image = asImage(given, bytes);
        if (image) return image;
        const file = decodeText(bytes);
        if (!file) throw new Error(`${given} is a binary file of ${bytes.length} bytes.`);
        // Masked whole, since a page could end in the middle of a secret.
        const text = pageOfLines(turn.host.mask(file.text), { ...page, maxLength: turn.pageLength });
        return [text, await newInstructions(turn, dirname(path))].filter(Boolean).join('\n\n');
      },
    };
  },
});
