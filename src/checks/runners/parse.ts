// A manifest can hold anything, or be broken. These give an empty value for all that has not the expected shape.
import { parse } from 'smol-toml';

export type Table = Record<string, unknown>;

export const table = (value: unknown, ...keys: string[]): Table =>
  keys.reduce<Table>((outer, key) => table(outer[key]), typeof value === 'object' ? { ...value } : {});

export const strings = (value: unknown) =>
  [value].flat().filter((item): item is string => typeof item === 'string');

export function parseToml(text: string | null): Table {
  try {
    return parse(text ?? '');
  } catch {
    return {};
  }
}

export const captures = (text: string | null, pattern: RegExp) =>
  Array.from(text?.matchAll(pattern) ?? [], (match) => match[1]!);
