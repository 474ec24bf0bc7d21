import { parseArgs } from 'node:util';
import { Allowances } from '../contract/options.ts';
import { splitCommand } from '../platform/argv.ts';
import type { Remembered } from '../platform/config/remember.ts';
import { errorMessage, usageError } from '../platform/errors.ts';
import { sentence } from '../platform/sentence.ts';

const KEYS = Allowances.keyof().options;
const flagOf = (prefix: string, key: string) => prefix + key.replace('_', '-');
const OPTIONS = Object.fromEntries(
  ['', 'verifier-'].flatMap((prefix) =>
    KEYS.map((key) => [flagOf(prefix, key), { type: 'string', multiple: true } as const]),
  ),
);

/** Reads the `allow` of a receipt's `blocked` entry. */
export function parseAllowLine(line: string): Remembered {
  if (line === '--allow-network') return { allow_network: true };
  try {
    const { values } = parseArgs({ args: splitCommand(line), options: OPTIONS });
    const allowances = (prefix: string) =>
      Allowances.partial().parse(Object.fromEntries(KEYS.map((key) => [key, values[flagOf(prefix, key)]])));
    return { ...allowances(''), verifier: allowances('verifier-') };
  } catch (error) {
    const fix = sentence`Use only --${Object.keys(OPTIONS).join(', --')}, each with a value.`;
    throw usageError('bad_allow_line', sentence`That line cannot be remembered: ${errorMessage(error)}`, fix);
  }
}
