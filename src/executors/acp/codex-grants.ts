import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import type { Grants } from '../executor.ts';

type Target = { path?: string; pattern?: string; value?: { kind: string; subpath?: string | null } };
type Profile = { fileSystem?: Partial<Grants> & { entries?: { path: Target; access: string }[] } };
type Input = { cwd?: string; permissions?: Profile; additionalPermissions?: Profile };

const SCOPES: Record<string, string> = { root: '/', slash_tmp: '/tmp', tmpdir: tmpdir() };

/** A pattern stands for the folder above its first wildcard, and a scope that is not known for the project. */
const pathOf = ({ path, pattern, value }: Target) =>
  path ?? pattern?.replace(/[^/]*[*?[{].*/s, '') ?? SCOPES[value?.kind ?? ''] ?? value?.subpath ?? '.';

/** What Codex asks to have opened in its own sandbox: by `request_permissions`, or along with a command. */
export function codexGrants(rawInput: unknown, cwd: string): Grants | undefined {
  const input = rawInput as Input | null | undefined;
  const asked = (input?.permissions ?? input?.additionalPermissions)?.fileSystem;
  if (!asked) return undefined;
  const paths = (access: keyof Grants) => {
    const entries = asked.entries?.filter((entry) => entry.access === access) ?? [];
    const named = [...(asked[access] ?? []), ...entries.map(({ path }) => pathOf(path))];
    return [...new Set(named.map((path) => resolve(cwd, input?.cwd ?? '', path)))];
  };
  return { read: paths('read'), write: paths('write') };
}
