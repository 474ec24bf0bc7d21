import { usageError } from './errors.ts';
import { sentence } from './sentence.ts';

// On Windows a backslash separates paths, and escapes nothing.
const PIECE = {
  posix: /(?<gap>\s+)|'(?<single>[^']*)'|"(?<double>(?:[^"\\]|\\.)*)"|\\(?<escaped>.)|[^\s'"\\]+|\\$/gsy,
  windows: /(?<gap>\s+)|'(?<single>[^']*)'|"(?<verbatim>[^"]*)"|[^\s'"]+/gy,
};
const ESCAPE_IN_QUOTES = /\\(["\\$`])|\\\n/g;

const badCommand = (message: string, fix: string) => usageError('bad_command', message, fix);

/** Splits a command line as a shell would. Nothing is expanded, and `|` or `>` are plain arguments. */
export function splitCommand(line: string, platform: NodeJS.Platform = process.platform): string[] {
  if (line.includes('\0')) throw badCommand('The command holds a NUL character.', 'Remove it.');
  const dialect = platform === 'win32' ? 'windows' : 'posix';
  const words: string[] = [];
  let inWord = false;
  let consumed = 0;
  for (const match of line.matchAll(PIECE[dialect])) {
    const { gap, single, verbatim, double, escaped } = match.groups!;
    consumed += match[0].length;
    if (gap) inWord = false;
    if (gap || escaped === '\n') continue;
    if (!inWord) words.push('');
    inWord = true;
    words[words.length - 1] +=
      single ?? verbatim ?? double?.replace(ESCAPE_IN_QUOTES, '$1') ?? escaped ?? match[0];
  }
  if (consumed < line.length)
    throw badCommand(
      sentence`The command has an unclosed ${line[consumed]} quote at character ${consumed + 1}.`,
      'Close the quote, or remove it.',
    );
  if (!words[0]) throw badCommand('The command is empty.', 'Give a program and its arguments.');
  return words;
}

/** The text that the user's shell reads back as this one word. */
export function quoteArgument(word: string): string {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  // cmd.exe knows no single quotes.
  if (process.platform === 'win32' && !/["$`%]|\\$/.test(word)) return `"${word}"`;
  return `'${word.replaceAll("'", process.platform === 'win32' ? "''" : `'\\''`)}'`;
}

/** Windows launchers differ in their quoting rules, so cmd.exe syntax is refused and not escaped. */
export function checkLauncherArguments(program: string, args: string[], platform: NodeJS.Platform): void {
  // Windows ignores dots and spaces at the end of a file name.
  if (platform !== 'win32' || !/\.(cmd|bat)[. ]*$/i.test(program)) return;
  const unsafe = args.find((arg) => /[&|<>^%\r\n]/.test(arg));
  if (unsafe === undefined) return;
  throw usageError(
    'unsafe_argument',
    sentence`The argument ${JSON.stringify(unsafe)} cannot be passed safely to the launcher ${program}.`,
    'Remove & | < > ^ % and line breaks from it, or start the real program (node.exe and its script).',
  );
}
