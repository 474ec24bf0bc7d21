import type { Attachment } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import type { LineComment, Writing } from '../state/drafts.ts';

export const commentPlace = ({ path, start, end }: LineComment) =>
  `${path}:${start}${end > start ? `-${end}` : ''}`;

// The agent reads these, so they are not translated.
const STANDINGS = {
  current: '',
  changed: ' (the quoted lines have changed since)',
  gone: ' (the file is gone now)',
  before: ' (before the change)',
};

const describeComment = (comment: LineComment) =>
  [
    commentPlace(comment) +
      STANDINGS[comment.standing ?? (comment.side === 'deletions' ? 'before' : 'current')],
    ...comment.quote.split('\n').map((line) => `> ${line}`),
    comment.text.trim(),
  ].join('\n');

/** `@a.js` is not mentioned by `@a.json` or `@a.js.map`. */
export const mentions = (text: string, path: string) =>
  text
    .split(`@${path}`)
    .slice(1)
    .some((rest) => !/^[./-]?\w/.test(rest));

/** All but the images, which take time to read. */
export function composeMessage({ text, files, images, comments }: Writing): {
  message: string;
  attachments: Attachment[];
} {
  const mentioned = [...new Set(files)].filter((path) => mentions(text, path));
  const parts = [text.trim(), ...comments.filter((comment) => comment.text.trim()).map(describeComment)];
  return {
    // A turn needs some text, which also names its conversation.
    message:
      parts.filter(Boolean).join('\n\n') ||
      (images.length > 0 ? t('composer.imageOnly', { count: images.length }) : ''),
    attachments: mentioned.map((path) => ({ type: 'file', path })),
  };
}
