import { mkdirSync, realpathSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { applyEdits, modify } from 'jsonc-parser';
import type { Allowances, TurnOptions } from '../../contract/options.ts';
import { quoteArgument } from '../argv.ts';
import { tryLockName } from '../folder-lock.ts';
import { userConfigFile } from '../paths.ts';
import { addAllowances, namesWorkspace } from './load.ts';
import { parseConfig } from './parse.ts';
import { readConfig } from './read.ts';

export type Remembered = Partial<Allowances> & Pick<TurnOptions, 'verifier' | 'allow_network'>;

const LOCK_WAIT_MS = 60_000;
const formattingOptions = { insertSpaces: true, tabSize: 2 };

/** Adds allowances to the user's settings for one workspace, keeping the file's comments. Gives the file's path. */
export async function rememberAllowances(
  workspace: string,
  wanted: Remembered,
  cwd = workspace,
): Promise<string> {
  using _ = await lockConfig();
  const file = await readConfig(userConfigFile(), 'user');
  const workspaces = file?.config.workspaces ?? {};
  const key = Object.keys(workspaces).find((path) => namesWorkspace(path, workspace)) ?? workspace;
  const present = workspaces[key] ?? {};

  // The edits keep what follows the object, so a new file ends in a line break.
  let text = file?.text || '{}\n';
  const set = (place: string[], value: unknown) => {
    text = applyEdits(text, modify(text, ['workspaces', key, ...place], value, { formattingOptions }));
  };
  const add = (place: string[], current: Partial<Allowances>, extra: Partial<Allowances>) => {
    for (const [name, values] of Object.entries(addAllowances(current, extra, cwd))) {
      if (extra[name as keyof Allowances]?.length) set([...place, name], values);
    }
  };
  add([], present, wanted);
  if (wanted.allow_network) set(['allow_network'], true);
  add(['verifier'], present.verifier ?? {}, wanted.verifier ?? {});

  return saveConfig(file?.path, text);
}

/** What is remembered for a workspace, each as the option that allows it. */
export async function rememberedLines(workspace: string): Promise<string[]> {
  return remembered(await readConfig(userConfigFile(), 'user'), workspace).map(({ line }) => line);
}

/** Removes one of those. A line that is not there is already forgotten. */
export async function forgetAllowance(workspace: string, line: string): Promise<void> {
  using _ = await lockConfig();
  const file = await readConfig(userConfigFile(), 'user');
  const found = remembered(file, workspace).find((each) => each.line === line);
  if (!file || !found) return;
  saveConfig(
    file.path,
    applyEdits(file.text, modify(file.text, found.place, found.without, { formattingOptions })),
  );
}

function remembered(file: Awaited<ReturnType<typeof readConfig>>, workspace: string) {
  const lists = (place: string[], prefix: string, given: Partial<Allowances> = {}) =>
    (Object.entries(given) as [string, string[]][])
      .filter(([name, values]) => /^(pass_env|allow_(?!tools))/.test(name) && Array.isArray(values))
      .flatMap(([name, values]) =>
        values.map((value) => ({
          line: `--${prefix}${name.replace('_', '-')} ${quoteArgument(value)}`,
          place: [...place, name],
          without: values.filter((other) => other !== value) as unknown,
        })),
      );
  return Object.entries(file?.config.workspaces ?? {})
    .filter(([path]) => namesWorkspace(path, workspace))
    .flatMap(([path, own]) => [
      ...lists(['workspaces', path], '', own),
      ...lists(['workspaces', path, 'verifier'], 'verifier-', own.verifier),
      ...(own.allow_network
        ? [{ line: '--allow-network', place: ['workspaces', path, 'allow_network'], without: undefined }]
        : []),
    ]);
}

/** Two changes at once would each start from the same text, and the later would undo the other. */
async function lockConfig(): Promise<Disposable> {
  for (const endMs = Date.now() + LOCK_WAIT_MS; Date.now() < endMs; await sleep(10)) {
    const lock = tryLockName('user-config', { lasting: true });
    if (lock) return { [Symbol.dispose]: () => lock.release() };
  }
  throw new Error(`Another Chimera is changing ${userConfigFile()}. Try again when it has ended.`);
}

function saveConfig(existing: string | undefined, text: string): string {
  // The file may be a link into the user's dotfiles, which a rename must not replace.
  const path = existing ? realpathSync(existing) : userConfigFile();
  parseConfig(path, text, 'user');
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(`${path}.${process.pid}`, text, { mode: 0o600, flush: true });
  renameSync(`${path}.${process.pid}`, path);
  return path;
}
