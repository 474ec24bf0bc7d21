import {
  clearScreenDown,
  createInterface,
  cursorTo,
  type Interface,
  type Key,
  moveCursor,
} from 'node:readline';
import type { TurnRequest } from '../contract/options.ts';
import { plainText } from '../platform/terminal-text.ts';
import { SLASH_COMMANDS } from '../turns/slash-commands.ts';
import { err, Output } from './output.ts';

const HISTORY_SIZE = 200;
const COMMANDS = [...SLASH_COMMANDS.map(({ name }) => name), 'edit', 'new', 'help', 'exit'].map(
  (name) => `/${name}`,
);

/** While `of` is set, the next message takes the place of that one. */
export interface Editing {
  of?: { message: string; request: Pick<TurnRequest, 'replaces' | 'on_conflict'> };
}

let openEditor: Interface | undefined;

/** Prints something while the user may be typing. What they have typed is drawn again below it. */
export function abovePrompt(print: () => void) {
  if (!openEditor) return print();
  const { rows } = openEditor.getCursorPos();
  moveCursor(err.stream, 0, -rows);
  cursorTo(err.stream, 0);
  clearScreenDown(err.stream);
  print();
  // The editor begins by going up as many rows as its text took.
  err.stream.write('\n'.repeat(rows));
  openEditor.prompt(true);
}

/** The messages that the user types, up to Ctrl-D. `history` is newest first. */
export async function* typedMessages(history: string[], editing: Editing, signal: AbortSignal) {
  while (!signal.aborted) {
    const messages = await readTyped(history, editing, signal);
    if (messages === null) return;
    for (const message of messages) {
      if (message !== history[0]) history.unshift(message);
      yield message;
    }
  }
}

/**
 * The line editor lives only while it is needed, so that during a turn the terminal is free for questions
 * and Ctrl-C. Lines typed meanwhile arrive together, and each is a message. A paste is one message.
 */
function readTyped(history: string[], editing: Editing, signal: AbortSignal): Promise<string[] | null> {
  const prompt = () => `${err.paint(['cyan', 'bold'], editing.of ? 'edit ›' : '›')} `;
  const markPastes = (on: boolean) => err.live && err.stream.write(on ? '\x1b[?2004h' : '\x1b[?2004l');
  const messages: string[] = [];
  let unfinished: string[] = [];
  let pasting = false;
  const onKey = (_: unknown, key?: Key) => {
    if (key?.name?.startsWith('paste-')) pasting = key.name === 'paste-start';
  };

  Output.clearStatus();
  markPastes(true);
  const editor = createInterface({
    input: process.stdin,
    output: err.stream,
    signal,
    history: history.slice(0, HISTORY_SIZE),
    historySize: HISTORY_SIZE,
    completer: (line: string) => [line ? COMMANDS.filter((command) => command.startsWith(line)) : [], line],
  });
  openEditor = editor;
  const ask = () => {
    editor.setPrompt(unfinished.length > 0 ? '  ' : prompt());
    editor.prompt();
  };
  process.stdin.prependListener('keypress', onKey);
  editor.on('line', (line) => {
    if (pasting) unfinished.push(line);
    else if (line.endsWith('\\')) unfinished.push(line.slice(0, -1));
    else {
      const message = [...unfinished.splice(0), line].join('\n').trim();
      if (message) return messages.push(message) && setImmediate(() => editor.close());
    }
    return ask();
  });
  editor.on('SIGINT', () => {
    const hadText = editor.line !== '' || unfinished.length > 0 || editing.of !== undefined;
    unfinished = [];
    editing.of = undefined;
    editor.write(null, { ctrl: true, name: 'e' });
    editor.write(null, { ctrl: true, name: 'u' });
    if (!hadText) err.line(err.paint('dim', 'Ctrl-D or /exit ends the conversation.'));
    ask();
  });
  ask();
  // The line editor holds one line. A longer message is shown, to be copied from.
  const earlier = plainText(editing.of?.message ?? '');
  if (earlier && !earlier.includes('\n')) editor.write(earlier);
  return new Promise((resolve) =>
    editor.on('close', () => {
      openEditor = undefined;
      process.stdin.off('keypress', onKey);
      markPastes(false);
      if (messages.length === 0) err.line();
      resolve(messages.length > 0 ? messages : null);
    }),
  );
}
