import { isAbsolute, posix } from 'node:path';
import { usageError } from '../platform/errors.ts';
import { checkGlob } from '../platform/glob-limits.ts';
import { workspacePath } from '../platform/paths.ts';
import { rebasedOn } from '../platform/real-path.ts';
import { sentence } from '../platform/sentence.ts';

/** Whether a path, relative to the workspace, may be written. */
export type WriteRegion = (path: string) => boolean;

/** Puts globs in one form: relative to the workspace, with `/`, and no `./` or trailing `/`. A leading `!` excludes. */
export function normalizeRegion(workspace: string, globs: string[]): string[] {
  return globs.map((given) => {
    const sign = given.startsWith('!') ? '!' : '';
    const bare = checkGlob(given.slice(sign.length), 'The write region');
    const inside = isAbsolute(bare) ? workspacePath(workspace, rebasedOn(workspace, bare)) : bare;
    const glob = posix
      .normalize(process.platform === 'win32' ? inside.replaceAll('\\', '/') : inside)
      .replace(/(?<=.)\/$/, '');
    if (isAbsolute(glob) || glob.split('/')[0] === '..') {
      const fix =
        'Give a glob inside the workspace, such as "src/**". To write elsewhere, use --allow-write PATH.';
      throw usageError(
        'bad_write_region',
        sentence`The write region "${given}" lies outside the workspace.`,
        fix,
      );
    }
    return sign + (glob === '.' ? '**' : glob);
  });
}

/** Takes normalized globs. One that matches a folder covers all inside it; none at all is the whole workspace. */
export async function compileRegion(globs: string[]): Promise<WriteRegion> {
  if (globs.length === 0) return () => true;
  const { default: picomatch } = await import('picomatch');
  const matcher = (patterns: string[], nocase = false) =>
    picomatch(
      patterns.flatMap(readings).flatMap((glob) => [glob, `${glob}/**`]),
      { dot: true, flags: nocase ? 'si' : 's' },
    );
  const included = globs.filter((glob) => !glob.startsWith('!'));
  const isIncluded = matcher(included.length > 0 ? included : ['**']);
  const excluded = globs.filter((glob) => glob.startsWith('!')).map((glob) => glob.slice(1));
  // Where case does not count, a new `.ENV` is `.env`.
  const isExcluded = matcher(excluded, true);
  return (path) => isIncluded(path.normalize()) && !isExcluded(path.normalize());
}

/** Web projects have folders such as `(auth)` and `[...slug]`, so brackets also stand for themselves. */
function readings(given: string) {
  const glob = given.normalize();
  const hasExtglob = /[?*+@!]\(/.test(glob);
  return [
    hasExtglob ? glob : glob.replaceAll(/(?<!\\)[()]/g, '\\$&'),
    glob.replaceAll(/(?<!\\)[()[\]|]/g, '\\$&'),
  ];
}
