// How the screen, the terminal and the editor show what someone is asked to approve.
import type { Permission } from '../contract/permission.ts';

/** A shell takes these for part of a word, and a reader for a space, a line end or nothing. */
const UNSEEN = /(?![ \t\n])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

function symbol(character: string) {
  const code = character.codePointAt(0)!;
  if (code < 0x20) return String.fromCharCode(0x2400 + code);
  return `<U+${code.toString(16).toUpperCase().padStart(4, '0')}>`;
}

/** A command with its line breaks, and a symbol for each character that would not show as what it is. */
export const exactText = (text: string) => text.replace(UNSEEN, symbol);

/** `exactText` on one line, with a symbol for each break. Joined by a space, a comment and the command below it would read as one. */
export const exactLine = (text: string) => exactText(text.trimEnd()).replaceAll('\n', ' ⏎ ');

/** The title of a request, or null where it only repeats the detail. */
export const requestHeading = ({ title, detail }: Pick<Permission, 'title' | 'detail'>) =>
  [detail, `Run ${detail}`, `Fetch ${detail}`].includes(title) ? null : exactLine(title);
