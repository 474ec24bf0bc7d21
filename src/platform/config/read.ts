import { readFileSync, statSync } from 'node:fs';
import type { UserConfig } from '../../contract/config.ts';
import { errorMessage, usageError } from '../errors.ts';
import { sentence } from '../sentence.ts';
import type { ConfigScope } from './parse.ts';

const MAX_BYTES = 1024 * 1024;

export interface ConfigFile {
  path: string;
  text: string;
  config: UserConfig;
}

/** null where there is no such file. The parser loads only when there is one. */
export async function readConfig(path: string, scope: ConfigScope): Promise<ConfigFile | null> {
  const text = readText(path);
  if (text === null) return null;
  const { parseConfig } = await import('./parse.ts');
  return { path, text, config: parseConfig(path, text, scope) };
}

function readText(path: string) {
  try {
    const stat = statSync(path, { throwIfNoEntry: false });
    if (!stat) return null;
    // A cloned project's config could be a link to a device that never ends.
    if (!stat.isFile() || stat.size > MAX_BYTES)
      throw new Error('it must be a regular file of at most 1 MiB');
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw usageError(
      'bad_config',
      sentence`${path} cannot be read: ${errorMessage(error)}`,
      'Repair the file, or remove it.',
    );
  }
}
