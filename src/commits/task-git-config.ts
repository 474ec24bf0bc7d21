import { runProgram } from './run-program.ts';

/**
 * A name or a signing key under `includeIf "gitdir:…"` goes by the workspace's path, which a task's folder does not
 * have. Gives the variables that bring such settings to git there. The task's own config still comes first.
 */
export async function workspaceSettings(
  git: string,
  { workspace, folder }: Record<'workspace' | 'folder', string>,
  signal?: AbortSignal,
) {
  async function read(cwd: string) {
    const listed = await runProgram(git, ['config', '--list', '--show-scope', '-z'], { cwd, signal });
    return [...String(listed.stdout).matchAll(/([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g)].map(
      ([, scope, key, value = 'true']) => ({
        isShared: scope === 'system' || scope === 'global',
        key: key!,
        value,
      }),
    );
  }
  // The workspace may be gone.
  const wanted = (await read(workspace).catch(() => [])).filter(({ isShared }) => isShared);
  const found = await read(folder);
  const valuesIn = (entries: typeof found, name: string) =>
    JSON.stringify(entries.filter(({ key }) => key === name).map(({ value }) => value));
  const lacking = wanted.filter(
    ({ key }) =>
      !/^include(if)?\./.test(key) &&
      !found.some((each) => each.key === key && !each.isShared) &&
      valuesIn(wanted, key) !== valuesIn(found, key),
  );
  const first = Number(process.env.GIT_CONFIG_COUNT) || 0;
  const variables: Record<string, string> = { GIT_CONFIG_COUNT: `${first + lacking.length}` };
  for (const [at, { key, value }] of lacking.entries()) {
    variables[`GIT_CONFIG_KEY_${first + at}`] = key;
    variables[`GIT_CONFIG_VALUE_${first + at}`] = value;
  }
  return variables;
}
