import { MIMEType } from 'node:util';
import { convert } from 'html-to-text';
import type { Download } from './download.ts';

// The parser's time grows with the square of the nesting, and nothing else runs meanwhile.
const MAX_TAGS = 150_000;

/** What a reader would take from a response: its text, without markup. */
export function pageText({ url, contentType, body }: Download): string {
  const { essence, params } = new MIMEType(contentType);
  if (!/^text\/|json|xml|javascript|yaml|toml/.test(essence))
    throw new Error(`The page is ${essence}, not text.`);
  const text = new TextDecoder(params.get('charset') ?? 'utf-8').decode(body);
  if (!essence.includes('html')) return text;
  if (text.split('<', MAX_TAGS + 1).length > MAX_TAGS)
    throw new Error(`The page has more than ${MAX_TAGS} tags. Find a smaller one.`);
  return convert(text, {
    wordwrap: false,
    limits: { maxDepth: 200, ellipsis: '[… nested too deeply to show]' },
    selectors: [
      {
        selector: 'a',
        options: {
          hideLinkHrefIfSameAsText: true,
          pathRewrite: (path: string) => URL.parse(path, url.href)?.href ?? path,
        },
      },
      { selector: 'tr', format: 'block', options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
      ...['td', 'th'].map((selector) => ({ selector, format: 'inlineSurround', options: { suffix: ' | ' } })),
      ...['img', 'svg', 'nav'].map((selector) => ({ selector, format: 'skip' })),
      ...[1, 2, 3, 4, 5, 6].map((level) => ({ selector: `h${level}`, options: { uppercase: false } })),
    ],
  });
}
