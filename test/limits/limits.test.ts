import { expect, test } from 'vitest';
import { CHECKOUT } from '../support/cli.ts';
import { describeTree, readText } from '../support/tree.ts';
import { cappedPlace, TAKEN } from './capped.ts';
import { http } from './http.ts';
import { native } from './native.ts';
import { protocol } from './protocol.ts';
import { userInput } from './user-input.ts';

/** `limit` names a row of docs/limits.md. `sizes` are just within it and far past it. `refusal` holds the cause and the fix. */
const CASES = [...userInput, ...http, ...protocol, ...native];

test.for(CASES.map((each) => [[each.limit, each.how].filter(Boolean).join(', '), each]))(
  'under a cap on memory and CPU time: %s',
  async ([, { sizes, refusal, run }]) => {
    const place = cappedPlace();
    const before = describeTree(place.workspace);
    expect(await run(place, sizes[0])).toBe(TAKEN);
    expect(await run(place, sizes[1])).toMatch(refusal);
    if (place.server) expect(await place.server.stop()).toMatchObject({ signal: null });
    expect(describeTree(place.workspace)).toEqual(before);
    // No lock or broken record is left to stop the next turn.
    place.configure({});
    expect(await place.exec('--wait', '0')).toBe(TAKEN);
  },
);

test('every limit that the manual says is refused has a case', () => {
  const [, table] = readText(CHECKOUT, 'docs/limits.md').split(/^## /m);
  const rows = [...table.matchAll(/^\| (.+?) \|/gm)].slice(2).map(([, name]) => name);
  expect(new Set(rows)).toEqual(new Set(CASES.map(({ limit }) => limit)));
});
