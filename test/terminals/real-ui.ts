// The four agents' own terminal UIs, in tmux, in the lab with its scripted model.
import { globSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { AGENT_PROGRAMS } from '../support/agents.ts';
import { AS_NORMAL_USER } from '../support/cli.ts';
import { inTerminal } from '../support/terminal.ts';
import { writeFiles } from '../support/tree.ts';

const ownHook = (event) => ({
  hooks: { [event]: [{ hooks: [{ type: 'command', command: `echo '{"systemMessage":"MY OWN HOOK"}'` }] }] },
});

/** `questions` are those of a first launch: the question, the choice to move to, and the key that moves there. */
export const UIS = {
  claude: {
    args: ['--permission-mode', 'default', '--allowedTools', 'Bash,Write'],
    files: {
      '.claude.json': JSON.stringify({ hasCompletedOnboarding: true }),
      '.claude/settings.json': JSON.stringify(ownHook('UserPromptSubmit')),
    },
    questions: [
      [/Quick safety check/, /❯ Yes, I trust/, 'Down'],
      [/use this API key/, /❯ Yes\s/, 'Up'],
    ],
    ready: /\? for shortcuts/,
    undo: '/chimera:undo',
    redo: '/chimera:redo',
    exit: '/exit',
  },
  codex: {
    args: [],
    questions: [[/Trust this folder/, /› 1\. Trust/]],
    ready: /scripted default/,
    undo: 'undo',
    redo: 'Redo',
    queueKey: 'Tab',
    exit: '/quit',
  },
  gemini: {
    args: ['--yolo'],
    files: {
      '.gemini/extensions/mine/gemini-extension.json': JSON.stringify({ name: 'mine', version: '1.0.0' }),
      '.gemini/extensions/mine/hooks/hooks.json': JSON.stringify(ownHook('BeforeAgent')),
    },
    questions: [[/Do you trust the files/, /● 1\. Trust folder/]],
    ready: /Type your message/,
    undo: '/undo',
    redo: '/redo',
    exit: '/quit',
  },
  opencode: {
    args: [],
    questions: [],
    ready: /ctrl\+p commands/,
    undo: '/chimera-undo ',
    redo: '/chimera-redo ',
    escapes: 2,
    exit: '/exit',
  },
};

const GEMINI_FAST_RETURN_MS = 100;
const PATIENCE = { timeout: 60_000, interval: 100 };

/** Claude Code's own program comes with its SDK, under no name on PATH. */
export function prepareHome(lab, agent) {
  const [claude] = globSync(join(AGENT_PROGRAMS, '../@anthropic-ai/claude-agent-sdk-linux-*/claude')).sort(
    (a, b) => a.length - b.length,
  );
  mkdirSync(join(lab.home, 'bin'));
  symlinkSync(claude, join(lab.home, 'bin/claude'));
  writeFiles(lab.home, UIS[agent].files ?? {});
}

export function launch(lab, agent, { cwd, options = [], normalUser }) {
  const env = {
    PATH: `${lab.home}/bin:${lab.env.PATH}`,
    TERM: 'xterm-256color',
    LANG: 'C.UTF-8',
    OPENCODE_PURE: undefined,
  };
  const terminal = inTerminal([agent, ...options, '--', ...UIS[agent].args], {
    cwd,
    prefix: [...lab.prefix(env), ...(normalUser ? AS_NORMAL_USER : [])],
  });
  onTestFinished(({ task }) => void (task.result.state === 'fail' && console.log(terminal.screen())));
  const shows = (text) => expect.poll(() => terminal.screen(), PATIENCE).toMatch(text);
  const count = (text) => terminal.screen().split(text.trim()).length;
  /** A UI drops keys while it starts. */
  const pressUntil = (key, isDone) =>
    expect
      .poll(
        () => {
          if (isDone()) return 'done';
          terminal.press(key);
          return terminal.screen();
        },
        { ...PATIENCE, interval: 1500 },
      )
      .toBe('done');

  return {
    ...terminal,
    shows,
    async answerQuestions() {
      for (const [question, choice, key] of UIS[agent].questions) {
        await shows(question);
        if (key) await pressUntil(key, () => choice.test(terminal.screen()));
        await shows(choice);
        await pressUntil(
          'Enter',
          () => !choice.test(terminal.tmux('capture-pane', '-p')) || /is restarting/.test(terminal.screen()),
        );
      }
    },
    async send(text, key = 'Enter') {
      const before = count(text);
      // As a paste, whose end the UI knows. Gemini takes an Enter soon after any input for a new line.
      if (agent === 'gemini') terminal.press('-l', '--', text);
      else terminal.tmux('set-buffer', '--', text, ';', 'paste-buffer', '-p');
      await expect.poll(() => (count(text) > before ? text : terminal.screen()), PATIENCE).toBe(text);
      if (agent === 'gemini') await delay(GEMINI_FAST_RETURN_MS);
      terminal.press(key);
    },
  };
}

/** All that the model was told. The scripted one drops what Claude Code adds to a prompt, so that is in its transcript. */
export const toldToModel = (lab, agent) =>
  agent === 'claude'
    ? globSync(join(lab.home, '.claude/projects/*/*.jsonl'))
        .map((file) => readFileSync(file, 'utf8'))
        .join('')
    : JSON.stringify(lab.requests(agent).at(-1).messages);
