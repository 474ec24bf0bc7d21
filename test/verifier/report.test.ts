import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Report } from '../../src/checks/report.ts';

function read(output) {
  const report = new Report();
  for (const line of output.split(/(?<=\n)/)) report.add(line);
  return report;
}

test.each([
  ['TAP', 'not ok 1 - adds\nnot ok 2 - later # TODO\nok 3 - fine\nnot ok 4 - adds\n', ['adds', 'adds (2)']],
  ['node --test', '✖ adds (1.5ms)\n✖ failing tests:\n\n✖ adds (1.5ms)\n', ['adds']],
  ['Jest', 'FAIL test/a.test.js\n  ● Console\n  ● math › doubles\n', ['math › doubles']],
  [
    'Vitest',
    ' FAIL  a.test.js > math > doubles\n FAIL  b.js [ b.js ]\n',
    ['a.test.js > math > doubles', 'b.js'],
  ],
  ['Mocha', '  1) doubles\n\n  1 failing\n\n  1) doubles:\n', ['doubles']],
  [
    'Mocha, in suites',
    '  math\n    whole\n      1) doubles\n      ✔ halves\n\n  1 failing\n\n  1) math\n       whole\n         doubles:\n     Error: no\n',
    ['doubles'],
  ],
  ['Bun', '(fail) math > doubles [0.31ms]\n', ['math > doubles']],
  ['pytest', 'FAILED t.py::test_a[1 - 2] - assert 0\nERROR u.py\n', ['t.py::test_a[1 - 2]', 'u.py']],
  ['cargo', 'test tests::doubles ... FAILED\ntest result: FAILED. 0 passed; 1 failed;\n', ['tests::doubles']],
  ['go', '--- FAIL: TestDoubles (0.00s)\nFAIL\ta\t0.004s\n', ['TestDoubles']],
  [
    'Maven',
    '[ERROR] Tests run: 1, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 0.063 s <<< FAILURE! -- in ATest\n' +
      '[ERROR] ATest.doubles -- Time elapsed: 0.028 s <<< FAILURE!\n',
    ['ATest.doubles'],
  ],
  ['Gradle', '> Task :test FAILED\n\nATest > doubles() FAILED\n', ['ATest > doubles()']],
  ['a compiler', 'a.c:1:1: error: expected declaration\n', null],
])('S7: names the failing tests of %s', (_, output, failing) => {
  expect(read(output).failing).toEqual(failing);
});

const SUREFIRE = '[INFO] --- maven-surefire-plugin:3.5.2:test (default-test) @ a ---\n';

test.each([
  ['TAP', 0, '# tests 1\n# pass 0\n# fail 0\n# skipped 1\n', '# pass 1\n'],
  ['Jest', 1, 'No tests found, exiting with code 1\n', 'Tests:       2 passed, 2 total\n'],
  ['Jest, all skipped', 0, 'Tests:       2 skipped, 2 total\n', 'Tests:       1 passed, 1 total\n'],
  ['Vitest', 1, 'No test files found, exiting with code 1\n', '      Tests  2 passed (2)\n'],
  ['Vitest, all skipped', 0, '      Tests  2 skipped (2)\n', '      Tests  1 passed | 1 skipped (2)\n'],
  ['Mocha', 0, '  0 passing (1ms)\n', '  2 passing (3ms)\n'],
  ['pytest, all skipped', 0, '===== 2 skipped, 1 warning in 0.01s =====\n', '1 passed in 0.01s\n'],
  ['cargo', 0, 'test result: ok. 0 passed; 0 failed;\n', 'test result: ok. 1 passed; 0 failed;\n'],
  ['go', 0, '?   \ta\t[no test files]\n', 'ok  \ta/b\t(cached)\n'],
  ['Maven', 0, SUREFIRE, '[INFO] Tests run: 1, Failures: 0, Errors: 0, Skipped: 0\n'],
  ['Gradle', 0, '> Task :test NO-SOURCE\n', '> Task :lib:test\n'],
])('%s ran no tests, unless another package did', (_, code, none, some) => {
  expect([read(none).ranNoTests(code), read(none + some).ranNoTests(code)]).toEqual([true, false]);
});

test.each([
  ['ℹ fail 1\n', 'ℹ fail 0\n'],
  ['  1 passing (3ms)\n  1 failing\n', '  2 passing (3ms)\n'],
  ['Tests:       1 failed, 1 total\n', '      Tests  2 passed | 1 expected fail (3)\n'],
  ['=== 1 failed, 2 passed in 0.01s ===\n', '2 passed, 1 xfailed in 0.01s\n'],
  ['test result: FAILED. 0 passed; 1 failed;\n', 'test result: ok. 1 passed; 0 failed;\n'],
])('only the last count says whether tests failed: %j', (bad, good) => {
  expect([read(good + bad).closedWithFailures, read(bad + good).closedWithFailures]).toEqual([true, false]);
});

test('a build that fails beside an empty package has failed', () => {
  expect(read('?   \ta\t[no test files]\nb.go:1: syntax error\n').ranNoTests(1)).toBe(false);
});

test('noise around the lines of a report changes nothing, however long and repetitive', async () => {
  const scraps = fc.constantFrom(
    ' ',
    '\t',
    '1',
    '1 ',
    '=',
    '.',
    '[',
    '(',
    'a.py',
    '.sh',
    'python',
    ': ',
    '\0',
  );
  const starts = fc.constantFrom(
    '',
    'ok ',
    'OK (',
    'Tests: ',
    'Tests: 1',
    'make: ',
    '[INFO] --- ',
    '> Task ',
    'Tests run: ',
  );
  const noise = fc
    .tuple(starts, fc.array(scraps, { minLength: 1, maxLength: 2 }))
    .map(([start, parts]) => `${start.padEnd(64_000, parts.join(''))}!\n`);
  await fc.assert(
    fc.property(noise, (line) => {
      const report = read(`${line}not ok 1 - adds\n# fail 1\n${line}`);
      expect(report).toMatchObject({ failing: ['adds'], closedWithFailures: true, missingTool: undefined });
    }),
    { seed: 1, numRuns: 150 },
  );
});
