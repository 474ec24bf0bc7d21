import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { LAUNCHER } from '../support/cli.ts';

/** Puts the stand-in into `folder`, under Claude Code's name. Gives the variables with which it is found. */
export function installScriptedUi(folder) {
  const entry = join(import.meta.dirname, 'scripted-ui.entry.ts');
  writeFileSync(join(folder, 'claude'), `#!/bin/sh\nexec '${process.execPath}' '${entry}' "$@"\n`, {
    mode: 0o755,
  });
  return { PATH: `${folder}:${process.env.PATH}` };
}

/** `chimera claude` with the stand-in, on pipes. */
export async function startScriptedUi({ cwd, env, args = [], prefix = [] }) {
  const [program, ...rest] = [...prefix, process.execPath, LAUNCHER, 'claude', ...args];
  const child = spawn(program, rest, { cwd, env: { ...process.env, ...env } });
  let stderr = '';
  child.stderr.on('data', (text) => (stderr += text));
  const finished = once(child, 'close').then(([code]) => ({ code, stderr }));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  async function read() {
    const { value, done } = await lines.next();
    if (done) throw new Error(`It has ended:\n${(await finished).stderr}`);
    return JSON.parse(value);
  }
  const step = (message) => (child.stdin.write(`${JSON.stringify(message)}\n`), read());
  let promptId = 0;
  const hook = (hook_event_name, fields) =>
    step({ hook: { hook_event_name, session_id: 'own-session', prompt_id: String(promptId), ...fields } });
  const begin = (prompt) => (promptId++, hook('UserPromptSubmit', { prompt }));
  return {
    ...(await read()),
    child,
    finished,
    step,
    hook,
    begin,
    /** A whole prompt. Gives the replies at its start and its end. */
    async prompt(prompt, shell) {
      const start = await begin(prompt);
      await step({ shell });
      return { start, end: await hook('Stop', { last_assistant_message: 'Done.' }) };
    },
    async command(name, command_args = '', fields = {}) {
      promptId++;
      return (await hook('UserPromptExpansion', { command_name: `chimera:${name}`, command_args, ...fields }))
        .reason;
    },
    exit: (code = 0) => (child.stdin.end(`{"exit":${code}}\n`), finished),
  };
}
