// An agent keeps its first-run answers in the same files as settings that run programs. So it works on a
// copy, and only the answers are taken from that.
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { applyEdits, modify, parse as parseJsonc, type ParseError } from 'jsonc-parser';
import { parse as parseToml, stringify as toToml } from 'smol-toml';
import { ifPresent, realPath, statIfPresent } from '../../../platform/real-path.ts';
import { storeOf } from '../home-folders.ts';
import type { AnswerFile, TextSwap } from '../rules.ts';
import { readPlainFile, replaceFile, withLock } from '../small-files.ts';

/** `was` is the user's own value at the time. Once they change that, it wins. */
type Answer = { keys: string[]; value: unknown; was?: unknown };
type Table = Record<string, unknown>;

const isTable = (value: unknown): value is Table =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Date);

const valueAt = (table: unknown, keys: string[]) =>
  keys.reduce((value, key) => (isTable(value) ? value[key] : undefined), table);

const leaves = (value: unknown, keys: string[] = []): Answer[] =>
  isTable(value)
    ? Object.entries(value).flatMap(([key, inner]) =>
        key in Object.prototype ? [] : leaves(inner, [...keys, key]),
      )
    : [{ keys, value }];

/** Both throw on text that they cannot read. */
interface Format {
  parse(text: string): unknown;
  set(text: string, answer: Answer): string;
}

const JSONC: Format = {
  parse(text) {
    const errors: ParseError[] = [];
    const value = parseJsonc(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    if (errors.length > 0) throw new SyntaxError('Not JSON');
    return value;
  },
  set: (text, { keys, value }) =>
    applyEdits(text, modify(text, keys, value, { formattingOptions: { insertSpaces: true, tabSize: 2 } })),
};

const TOML: Format = {
  parse: (text) => parseToml(text),
  set(text, { keys, value }) {
    const all: Table = parseToml(text, { integersAsBigInt: true });
    keys.slice(0, -1).reduce((table, key) => (table[key] ??= {}) as Table, all)[keys.at(-1)!] = value;
    return toToml(all, { numbersAsFloat: true });
  },
};

/**
 * Puts the file's copy into `folder`. Gives a function that takes the answers which the copy has gained.
 * If that meets another writer it throws, and the next call takes them.
 */
export function copyWithAnswers(
  file: AnswerFile,
  stateFolder: string,
  folder: string,
  { workspace, hasMounts, swap }: { workspace: string; hasMounts: boolean; swap: TextSwap },
) {
  const format = file.name.endsWith('.toml') ? TOML : JSONC;
  const named = file.original ?? join(stateFolder, file.name);
  const original = realPath(named);
  const store = storeOf(workspace, `answers-${stateFolder.split('/').at(-1)}-${file.name}`);
  const copy = join(folder, file.name);
  const ownText = () => (original && statIfPresent(original) ? readPlainFile(original) : '');
  const remembered = (): Answer[] => ifPresent(() => JSON.parse(readPlainFile(store)!)) ?? [];

  let text = ownText() ?? '';
  if (original) swap.learn(original, text);
  ifPresent(() => {
    const answers = remembered();
    const own = answers.length > 0 && format.parse(text);
    text = answers
      .filter(({ keys, was }) => isDeepStrictEqual(valueAt(own, keys), was))
      .reduce(format.set, text);
  });
  const nesting = file.nesting?.[hasMounts ? 'withMounts' : 'withoutMounts'];
  if (nesting) text = ifPresent(() => format.set(text, nesting)) ?? text;
  text = swap.toChild(text);
  if (text) replaceFile(copy, text);

  return function takeAnswers(isLast: boolean) {
    const now = readPlainFile(copy);
    if (now === undefined || now === text) return;
    const before = format.parse(text);
    const changed = leaves(format.parse(now)).filter(
      ({ keys, value }) => !isDeepStrictEqual(valueAt(before, keys), value),
    );
    const [saved, inside] = [file.saved, file.inside].map((pattern) =>
      changed.filter(({ keys }) => pattern?.test(keys.join(' '))),
    ) as [Answer[], Answer[]];
    const own = saved.length + inside.length > 0 ? ownText() : undefined;
    if (own !== undefined && original) {
      // A mount hides the keys in such a file, and replacing the file would take it away from the running child.
      if (!isLast && file.original && saved.length > 0 && swap.toChild(own) !== own) return;
      const values = format.parse(own);
      const withKeys = saved.map(({ keys, value }) => ({
        keys,
        value: swap.fromChild(value, valueAt(values, keys), keys),
      }));
      const mode = statIfPresent(original)?.mode;
      if (saved.length > 0)
        withLock(named, () =>
          replaceFile(original, withKeys.reduce(format.set, own), { flush: true, mode, was: own }),
        );
      const older = remembered().filter(
        ({ keys }) => !inside.some((each) => isDeepStrictEqual(each.keys, keys)),
      );
      const newer = inside.map((answer) => ({ ...answer, was: valueAt(values, answer.keys) }));
      if (newer.length > 0) replaceFile(store, JSON.stringify([...older, ...newer]));
    }
    text = now;
  };
}
