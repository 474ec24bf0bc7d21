import { InvalidArgumentError } from 'commander';
import { HOST_PATTERN_HELP, parseHostPattern } from '../contract/host-pattern.ts';
import { usageError } from '../platform/errors.ts';

// Flags are checked here and not by the contract's schemas, which take longer to load than a small turn.

export function text(value: string) {
  if (!value.trim()) throw new InvalidArgumentError('It must not be empty.');
  return value.trim();
}

export function variableName(value: string) {
  if (!value.includes('=')) return text(value);
  // Not commander's own error, which would print the secret.
  throw usageError(
    'bad_usage',
    '--pass-env takes the name of a variable, without its value.',
    'Set it first: NAME=value chimera … --pass-env NAME',
  );
}

export function hostPattern(value: string) {
  if (!parseHostPattern(value.trim())) throw new InvalidArgumentError(`It must be ${HOST_PATTERN_HELP}`);
  return value.trim();
}

/** Makes a flag repeatable. */
export const each =
  <T>(parse: (value: string) => T) =>
  (value: string, earlier?: T[] | false) => [...(earlier || []), parse(value)];

export const oneOf =
  <T extends string>(choices: readonly T[]) =>
  (value: string) => {
    if (!choices.includes(value as T)) throw new InvalidArgumentError(`Choose from ${choices.join(', ')}.`);
    return value as T;
  };

const numberThat = (holds: (number: number) => boolean, wanted: string) => (value: string) => {
  if (!/^(\d+\.?\d*|\.\d+)$/.test(value) || !Number.isFinite(Number(value)) || !holds(Number(value)))
    throw new InvalidArgumentError(`It must be ${wanted}.`);
  return Number(value);
};

export const integer = (min: number, max?: number) =>
  numberThat(
    (number) => Number.isSafeInteger(number) && number >= min && number <= (max ?? Infinity),
    max === undefined ? `a whole number, ${min} or more` : `a whole number from ${min} to ${max}`,
  );

export const positive = numberThat((number) => number > 0, 'a number above 0');

const MAX_SECONDS = 2_000_000;

export const seconds = numberThat((number) => number <= MAX_SECONDS, `from 0 to ${MAX_SECONDS} seconds`);

export const timeLimit = numberThat(
  (number) => number > 0 && number <= MAX_SECONDS,
  `above 0 and at most ${MAX_SECONDS} seconds`,
);

/** `ROLE=MODEL`, repeatable. */
export function role(value: string, earlier: Record<string, string> = {}) {
  const [, name, model] = /^(\w+)=(.+)$/.exec(value) ?? [];
  if (!name || !model) throw new InvalidArgumentError('Write it as ROLE=MODEL.');
  return { ...earlier, [oneOf(['explore', 'plan', 'edit', 'review'])(name)]: text(model) };
}

/** `PATH:N`, where N counts the file's hunks from 1. */
export function hunk(value: string) {
  const [, path, number] = /^(.+):([1-9]\d{0,8})$/s.exec(value) ?? [];
  if (!path) throw new InvalidArgumentError("Write it as PATH:N, where 1 is the file's first hunk.");
  return { path, index: Number(number) - 1 };
}
