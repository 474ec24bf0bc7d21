// Git changes its config by renaming `config.lock` over it. The write log stops that call, and Chimera makes the
// change instead: harmless keys go to the real file, and the others to a view that only sandboxed children see.
import { execFileSync } from 'node:child_process';
import {
  closeSync,
  constants,
  fsyncSync,
  ftruncateSync,
  openSync,
  statSync,
  unlinkSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { InsideOnly } from '../../../contract/sandbox.ts';
import { quoteArgument } from '../../../platform/argv.ts';
import { ifPresent } from '../../../platform/real-path.ts';
import { isFormatKey, isHarmlessKey, isHarmlessUrl, namesRemote, namesUrl } from './config-keys.ts';
import { storeOf } from '../home-folders.ts';
import { findHostProgram } from '../host-programs.ts';
import { findRepository } from './repository.ts';
import { readPlainFile, replaceFile } from '../small-files.ts';

/** No values: the key is removed. */
interface Change {
  key: string;
  values: string[];
}
/** `was` is what the real file had. Once the user changes that, it wins. */
type Held = Change & { was: string[] };

const MAX_VALUES = 500;
/** Keeps every byte, whatever the file's encoding. */
const BYTES = 'latin1';

const shortKey = (key: string) => key.replace(/\..*\./s, '.');

/** One config file of a repository, for one child. */
export class GitConfig {
  /** What the child reads: the whole config where it is mounted over the real one, else only the held keys. */
  readonly view: string;
  readonly #real: string;
  readonly #workspace: string;
  readonly #isMounted: boolean;
  readonly #isWritable: (path: string) => boolean;
  readonly #store: string;
  #shown: string | undefined;

  constructor(
    real: string,
    view: string,
    {
      workspace,
      isMounted,
      isWritable,
    }: { workspace: string; isMounted: boolean; isWritable(path: string): boolean },
  ) {
    this.view = view;
    this.#real = real;
    this.#workspace = workspace;
    this.#isMounted = isMounted;
    this.#isWritable = isWritable;
    this.#store = storeOf(real, 'held.json');
    writeFileSync(view, '');
    this.refresh();
  }

  /** Brings the view up to date. */
  refresh() {
    const real = readPlainFile(this.#real, BYTES) ?? '';
    const sources = real + readPlainFile(this.#store);
    if (sources === this.#shown) return;
    const base = this.#isMounted ? real : '';
    overwrite(this.view, ifPresent(() => this.#edit(base, this.#held(real))) ?? base);
    this.#shown = sources;
  }

  /** Does the rename's work. `seen` is the file that the child started from. Throws, with nothing changed, if it cannot. */
  replaceWith(lock: string, seen: string): InsideOnly[] {
    const real = readPlainFile(this.#real, BYTES)!;
    const [before, after, own] = [readPlainFile(seen, BYTES)!, readPlainFile(lock, BYTES)!, real].map(
      (text) => this.#list(text),
    ) as [Values, Values, Values];
    const changes = [...new Set([...before.keys(), ...after.keys()])]
      .filter((key) => !isDeepStrictEqual(before.get(key), after.get(key)))
      .map((key) => ({ key, values: after.get(key) ?? [] }));
    const isTooMuch = changes.flatMap(({ values }) => ['', ...values]).length > MAX_VALUES;
    if (isTooMuch || changes.some(({ key }) => isFormatKey(shortKey(key))) || statSync(this.#real).nlink > 1)
      throw new Error('The change cannot be split.');

    const saved = changes.filter((change) => this.#isHarmless(change, after) && !orphansRemote(change, own));
    const held = changes
      .filter((change) => !saved.includes(change))
      .map((change) => ({ ...change, was: own.get(change.key) ?? [] }))
      .filter(({ values, was }) => !isDeepStrictEqual(values, was));
    const known = this.#held(real);
    const all = [...known.filter(({ key }) => !changes.some((change) => change.key === key)), ...held];
    if (saved.length > 0) overwrite(this.#real, this.#edit(real, saved), { flush: true });
    if (known.length + all.length > 0) replaceFile(this.#store, JSON.stringify(all));
    this.refresh();
    unlinkSync(lock);
    return held
      .filter((change) => !known.some((each) => isDeepStrictEqual(each, change)))
      .map((change) => ({ key: change.key, command: this.#command(change) }));
  }

  #isHarmless({ key, values }: Change, config: Values) {
    const short = shortKey(key);
    const root = findRepository(this.#workspace)?.root ?? this.#workspace;
    const isSafe = (url: string) => isHarmlessUrl(url, root, this.#isWritable);
    const isRemote = (name: string) =>
      namesRemote(short) && (name === '.' || config.get(`remote.${name}.url`)?.every((url) => isSafe(url)));
    const isAddress = namesRemote(short) || namesUrl(short);
    return isHarmlessKey(short) && (!isAddress || values.every((value) => isRemote(value) || isSafe(value)));
  }

  #command(change: Change) {
    const file =
      dirname(this.#real) === join(this.#workspace, '.git') && this.#real.endsWith('/config')
        ? []
        : ['--file', this.#real];
    return steps(change)
      .map((step) => ['git', 'config', ...file, ...step].map(quoteArgument).join(' '))
      .join(' && ')
      .replace(' --replace-all', change.values.length > 1 ? '$&' : '');
  }

  #held(real: string): Held[] {
    const all: Held[] = ifPresent(() => JSON.parse(readPlainFile(this.#store)!)) ?? [];
    const own = all.length > 0 ? this.#list(real) : undefined;
    return all.filter(({ key, was }) => isDeepStrictEqual(own!.get(key) ?? [], was));
  }

  /** Git's own parser, so that no text means one thing here and another to git. It runs nothing that the file names. */
  #git(args: string[], input?: Buffer) {
    const env = { GIT_CONFIG_NOSYSTEM: '1' };
    return execFileSync(findHostProgram('git', this.#workspace)!, ['config', '--no-includes', ...args], {
      cwd: '/',
      env,
      input,
      encoding: 'utf8',
      stdio: 'pipe',
    });
  }

  #list(text: string): Values {
    const values: Values = new Map();
    for (const entry of this.#git(['--file', '-', '--list', '-z'], Buffer.from(text, BYTES)).split('\0')) {
      const [, key, value = 'true'] = /^([^\n]+)(?:\n(.*))?$/s.exec(entry) ?? [];
      if (key) values.set(key, [...(values.get(key) ?? []), value]);
    }
    return values;
  }

  #edit(text: string, changes: Change[]): string {
    if (changes.length === 0) return text;
    const draft = `${this.view}.draft`;
    writeFileSync(draft, text, BYTES);
    for (const [option, ...words] of changes.flatMap(steps)) {
      const run = () => this.#git(['--file', draft, option!, '--', ...words]);
      // Git calls it a failure to remove a key that is not there.
      if (option === '--unset-all') ifPresent(run);
      else run();
    }
    return readPlainFile(draft, BYTES)!;
  }
}

type Values = Map<string, string[]>;

/** Git takes the name of a remote that has no URL for a path, where the turn could put a repository with hooks. */
const orphansRemote = ({ key, values }: Change, config: Values) =>
  values.length === 0 &&
  config
    .entries()
    .some(
      ([other, names]) => namesRemote(shortKey(other)) && names.some((name) => key === `remote.${name}.url`),
    );

const steps = ({ key, values }: Change) =>
  values.length === 0
    ? [['--unset-all', key]]
    : values.map((value, index) => [index === 0 ? '--replace-all' : '--add', key, value]);

/** In place, since a new inode would take the mount away from running children. Blank lines pad it to its old length. */
function overwrite(path: string, text: string, { flush = false } = {}) {
  const { size } = statSync(path);
  const file = openSync(path, constants.O_WRONLY | constants.O_NOFOLLOW);
  try {
    const bytes = Buffer.from(text.padEnd(size, '\n'), BYTES);
    for (let done = 0; done < bytes.length;) done += writeSync(file, bytes, done, bytes.length - done, done);
    ftruncateSync(file, text.length);
    if (flush) fsyncSync(file);
  } finally {
    closeSync(file);
  }
}
