import { createInterface, type Key } from 'node:readline';
import { SLASH_COMMANDS } from '../turns/slash-commands.ts';
import { err, Output } from './output.ts';

const HISTORY_SIZE = 200;
const COMMANDS = [...SLASH_COMMANDS.map(({ name }) => name), 'new', 'help', 'exit'].map((name) => `/${name}`);

/** The messages that the user types, up to Ctrl-D. `history` is newest first. */
export async function* typedMessages(history: string[], signal: AbortSignal) {
  while (!signal.aborted) {
    const messages = await readTyped(history, signal);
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
function readTyped(history: string[], signal: AbortSignal): Promise<string[] | null> {
  const prompt = `${err.paint(['cyan', 'bold'], '›')} `;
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
    prompt,
    signal,
    history: history.slice(0, HISTORY_SIZE),
    historySize: HISTORY_SIZE,
    completer: (line: string) => [line ? COMMANDS.filter((command) => command.startsWith(line)) : [], line],
  });
  const ask = () => {
    editor.setPrompt(unfinished.length > 0 ? '  ' : prompt);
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
    const hadText = editor.line !== '' || unfinished.length > 0;
    unfinished = [];
    editor.write(null, { ctrl: true, name: 'e' });
    editor.write(null, { ctrl: true, name: 'u' });
    if (!hadText) err.line(err.paint('dim', 'Ctrl-D or /exit ends the conversation.'));
    ask();
  });
  ask();
  return new Promise((resolve) =>
    editor.on('close', () => {
      process.stdin.off('keypress', onKey);
      markPastes(false);
      if (messages.length === 0) err.line();
      resolve(messages.length > 0 ? messages : null);
    }),
  );
}
