import { isAbsolute, resolve } from 'node:path';
import { isInside, workspacePath } from '../platform/paths.ts';
import { MAKEFILES, makeRules, parsePackageJson } from './manifest.ts';
import type { Folder } from './packages/snapshot-folder.ts';
import { isCode } from './tampering/paths.ts';

/** What the checks call, followed through package scripts, make rules and shell scripts. */
export interface Reach {
  /** Every word on the way: tools, script names and make targets among them. */
  words: string[];
  /** The workspace's files that are run or loaded as settings, as opposed to merely named. */
  programs: string[];
}

const INTERPRETER = /^(node|nodejs|tsx|ts-node|bun|deno|(ba|z|da)?sh|python[\d.]*|ruby|perl|php|source|\.)$/;
const LOADING_OPTION = /^(-c|-r|--(config|require|import|loader|preload|rcfile|file|test-reporter))$/;
const TEST_RUNNER = /^(--test|pytest|unittest|mocha|jest|vitest|ava|tape?|bats)$/;
const PREFIX = /^(npx|env|exec|time|cross-env|run|uv|poetry|if|then|else|do|!|\w+=.*)$/;

const scriptsOf = (text: string | null) => Object.entries(parsePackageJson(text)?.scripts ?? {});

/** npm runs `pretest` and `posttest` around `test`, and script runners take `test:*`. */
const namesScript = (words: string[], script: string) =>
  words.some(
    (word) =>
      [word, `pre${word}`, `post${word}`].includes(script) ||
      (/:\*+$/.test(word) && script.startsWith(word.replace(/\*+$/, ''))),
  );

/** The words of each simple command in a shell text. */
const commandsIn = (text: string): string[][] =>
  text
    .replace(/^\s*#.*/gm, '')
    .split(/[\n;&|()]+/)
    .map((command) => command.replace(/^\s*[@-]+/, '').match(/[^\s"'`]+/g) ?? []);

const plainWord = (word: string) => word.replace(/^npm:/, '').replace(/^.*\/(\.bin|bin)\//, '');

/** The scripts of any package that its `test`, or one of the checks' words, leads to. */
export function calledScripts(manifest: string, words: string[]): [string, unknown][] {
  const scripts = scriptsOf(manifest);
  const called = new Set(scripts.filter(([name]) => namesScript(['test', ...words], name)));
  for (const [, script] of called) {
    const named = commandsIn(String(script)).flat().map(plainWord);
    for (const other of scripts) if (namesScript(named, other[0])) called.add(other);
  }
  return [...called];
}

/** The files that a shell text runs. Which `cd` still holds is not known, so each counts. */
export function programsIn(text: string): string[] {
  const folders = new Set(['.']);
  return commandsIn(text).flatMap((argv) => {
    if (argv[0] === 'cd' && argv[1]) folders.add(argv[1]);
    return programsOf(argv)
      .filter((program) => /\.\w+$|\//.test(program))
      .flatMap((program) =>
        isAbsolute(program) ? program : [...folders].map((from) => `${from}/${program}`),
      );
  });
}

/** The files that a shell text starts as programs, not as a runner's tests or settings. */
export const startedBy = (text: string): string[] =>
  commandsIn(text)
    .filter((argv) => !argv.some((word) => TEST_RUNNER.test(word)))
    .flatMap((argv) => programsOf(argv).slice(0, 1));

/** The programs that a shell text tells to run tests, as in `python3 manage.py test`. */
export const toldToTest = (text: string): string[] =>
  commandsIn(text)
    .filter((argv) => argv.some((word) => /^-*(self-?)?tests?$/.test(word)))
    .flatMap((argv) => programsOf(argv).slice(0, 1));

export function traceReach(
  workspace: string,
  root: Folder,
  checks: { command: string; folder: string }[],
): Reach {
  const reaches = checks.map(({ command, folder }) => traceCommand(workspace, root.at(folder), command));
  const all = (key: keyof Reach) => [...new Set(reaches.flatMap((reach) => reach[key]))];
  return { words: all('words'), programs: all('programs') };
}

function traceCommand(workspace: string, folder: Folder, command: string): Reach {
  const words = new Set<string>();
  const programs = new Set<string>();
  const scripts = scriptsOf(folder.read('package.json'));
  const makefile = MAKEFILES.map((name) => folder.read(name)).find((text) => text !== null);
  const rules = makeRules(makefile ?? '');

  // A Set visits what is added while it is walked, each text once.
  const texts = new Set([command]);
  for (const text of texts) {
    for (const word of commandsIn(text).flat()) words.add(plainWord(word));
    for (const file of programsIn(text).map((program) => resolve(workspace, folder.path, program))) {
      if (!isInside(workspace, file)) continue;
      programs.add(workspacePath(workspace, file));
      if (file.endsWith('.sh')) texts.add(folder.above.at(-1)!.read(workspacePath(workspace, file)) ?? '');
    }
    if (words.has('npm') && words.has('t')) words.add('test');
    for (const [name, script] of scripts) if (namesScript([...words], name)) texts.add(String(script));
    if (!words.has('make')) continue;
    // A prerequisite is often the build, which a turn may change. Only a test target's are followed.
    for (const rule of rules.filter(({ targets }) => targets.some((target) => words.has(target)))) {
      const [head = '', ...recipe] = rule.text.split('\n');
      const testTargets = head.match(/[\w.-]*(test|check|lint)[\w.-]*/g) ?? [];
      texts.add([`make ${testTargets.join(' ')}`, ...recipe].join('\n'));
    }
  }
  return { words: [...words], programs: [...programs] };
}

function programsOf(argv: string[]): string[] {
  const start = argv.findIndex((word) => !PREFIX.test(word));
  const [program = '', ...rest] = argv.slice(start).flatMap((word) => word.split(/(?<=^--[\w-]+)=/));
  const loaded = rest.filter((_, index) => LOADING_OPTION.test(rest[index - 1] ?? ''));
  if (argv.some((word) => TEST_RUNNER.test(word))) return [...rest.filter(isCode), ...loaded];
  if (!INTERPRETER.test(program.replace(/^.*\//, ''))) return [program, ...loaded];
  // These options make the interpreter read a file without running it, or run a module instead.
  if (rest.some((word) => /^(-[cemnp]|--check)$/.test(word))) return [];
  const script = rest.find((word) => !word.startsWith('-') && !PREFIX.test(word) && !loaded.includes(word));
  return script ? [script, ...loaded] : loaded;
}
