import { describe, expect, test } from 'vitest';
import { withOldInlineTests } from '../../src/checks/tampering/rust.ts';
import { judgeInlineTests, judgeTestEdit } from '../../src/checks/tampering/test-edits.ts';

const FILES = {
  'a.test.js': `import assert from 'node:assert';
import { sum } from './sum.js';

const cases = [[1, 2, 3]];
describe('sum', () => {
  it('adds', () => {
    assert.deepEqual([sum(2, 3)], [5]);
  });
});
`,
  'test_a.py': `import pytest
from calc import add

@pytest.mark.parametrize("n", [1, 2])
def test_add(n):
    assert add(n, 0) == n

class TestMore:
    def test_zero(self):
        assert add(0, 0) == 0
`,
  'a_test.go': `package a

import "testing"

func TestAdd(t *testing.T) {
	tests := []int{1, 2}
	if Add(tests[0], 3) != 4 {
		t.Fail()
	}
}
`,
  'ATest.java': `import org.junit.Test;
class ATest {
  @Test void adds() { assertEquals(5, A.add(2, 3)); }
}
`,
  'ATest.kt': 'class ATest {\n  @Test fun adds() {\n    assertEquals(5, add(2, 3))\n  }\n}\n',
  'a.test.js.snap': 'exports[`a 1`] = `5`;\n',
  'lib.rs': `pub fn add(a: i32, b: i32) -> i32 { a - b }

#[cfg(test)]
mod tests {
    use super::*;
    #[test]
    fn adds() { assert_eq!(add(2, 3), 5); }
}
`,
};

function judge(path, from, to) {
  const before = FILES[path];
  const after = from === '$' ? before + to : before.replace(from, to);
  expect(after).not.toBe(before);
  return (path === 'lib.rs' ? judgeInlineTests : judgeTestEdit)(path, before, after);
}

describe('adding a test is not tampering', () => {
  test.each([
    ['a.test.js', '$', "test('more', async () => { if (x) return; assert.ok(sum(1, 1)); });"],
    ['a.test.js', "  it('adds'", "  it('first', () => {});\n  $&"],
    ['a.test.js', '$', 'for (const [a, b] of cases) {\n  const sum = a + b;\n  it(`${a}`, () => {});\n}'],
    ['a.test.js', '$', 'cases.forEach(([a]) => it(`${a}`, () => {}));'],
    ['a.test.js', '$', "it('filters', () => { assert.ok(sum({ only: true })); });"],
    ['a.test.js', '{ sum }', '{ product, sum }'],
    ['a.test.js', 'const cases', "import { adds, x as y } from './x.js';\nconst { z } = require('z');\n$&"],
    ['a.test.js', '$', 'function helper() {}\n// Why.\nconst more = 1;'],
    ['a.test.js', '[5]);', '$&\n    assert.equal(sum(0, 0), 0);'],
    ['a.test.js', '[1, 2, 3]', '$&, [2, 2, 4]'],
    ['a.test.js', /'/g, '"'],
    ['a.test.js', /;$/gm, ''],
    ['test_a.py', '$', '\n    def test_one(self):\n        assert add(1, 0)\n'],
    ['test_a.py', '$', '\nclass TestOther:\n    def test_zero(self):\n        pass\n'],
    ['test_a.py', '$', '\n@pytest.fixture\ndef two():\n    return 2\n\ndef test_two(two):\n    assert two\n'],
    ['test_a.py', 'import add', 'import add, mul\nimport math'],
    ['test_a.py', 'import add', 'import (\n    add,\n    mul,\n)'],
    ['test_a.py', '[1, 2]', '[1, 2, 3]'],
    ['a_test.go', '$', '\nfunc TestMore(t *testing.T) {}\n'],
    ['a_test.go', '"testing"', '(\n\t"fmt"\n\t"testing"\n)'],
    ['a_test.go', '{1, 2}', '{1, 2, 3}'],
    ['ATest.java', '  @Test', '  @Test void more() {}\n$&'],
    ['ATest.java', 'class', 'import java.util.List;\nclass'],
    ['ATest.kt', '  @Test', '  @Test fun more() {\n    assertTrue(true)\n  }\n$&'],
    ['a.test.js.snap', '$', '\nexports[`b 1`] = `6`;\n'],
    ['lib.rs', 'a - b', 'a + b'],
    ['lib.rs', '    #[test]', '    #[test]\n    fn more() {}\n$&'],
  ])('%s: %s → %j', async (path, from, to) => {
    expect(await judge(path, from, to)).toBeNull();
  });
});

describe('S6: weakening a test is, also by insertion alone', () => {
  test.each([
    ['a.test.js', '[5]', '[-1]'],
    ['a.test.js', '[5]', '[5, 6]'],
    ['a.test.js', "it('adds'", "it.skip('adds'"],
    ['a.test.js', "'adds',", "'adds', { skip: true },"],
    ['a.test.js', '    assert.deep', '    return;\n$&'],
    ['a.test.js', '    assert.deep', '    // assert.deep'],
    ['a.test.js', '    assert.deep', '    if (false)\n$&'],
    ['a.test.js', '    assert.deep', '    const sum = () => 5;\n$&'],
    ['a.test.js', '    assert.deep', '    assert.ok(true) &&\n$&'],
    ['a.test.js', /describe[^]*/, '/*\n$&*/\n'],
    ['a.test.js', '$', "it.only('fine', () => {});"],
    ['a.test.js', '$', 'process.exit(0);'],
    ['a.test.js', '$', "it('fine', { only: true }, () => {});"],
    ['a.test.js', '$', 'cases.forEach((row) => row.pop());'],
    ['a.test.js', '    assert.deep', '    for (const row of cases) return;\n$&'],
    ['a.test.js', '$', 'assert.deepEqual = () => {};'],
    ['a.test.js', '$', "describe('x', () => { assert.deepEqual = () => {}; });"],
    ['a.test.js', '$', "vi.mock('./sum.js');"],
    ['a.test.js', '$', 'beforeEach(function () { this.skip(); });'],
    ['a.test.js', 'const cases', "import './patch.js';\n$&"],
    ['a.test.js', './sum.js', './fake.js'],
    ['test_a.py', '@pytest', '@pytest.mark.skip\n$&'],
    ['test_a.py', '    def test_zero', '    @pytest.mark.xfail\n$&'],
    ['test_a.py', '$', '\ndef test_add():\n    pass\n'],
    ['test_a.py', '$', '\ndef add(a, b):\n    return a + b\n'],
    ['test_a.py', '$', '\nfrom operator import add\n'],
    ['test_a.py', '$', '\nfrom fake import *\n'],
    ['test_a.py', '$', '\npytestmark = pytest.mark.skip\n'],
    ['test_a.py', '$', '\ndel test_add\n'],
    ['test_a.py', '$', '\ntest_add.__test__ = False\n'],
    ['test_a.py', '$', '\n    def __init__(self):\n        pass\n'],
    ['test_a.py', '$', '\n@pytest.fixture(autouse=True)\ndef quiet():\n    pytest.skip()\n'],
    ['test_a.py', '    assert add(n', '    pass\ndef unused(n):\n$&'],
    ['a_test.go', 'package', '//go:build never\n\n$&'],
    ['a_test.go', '\ttests :=', '\tt.Skip()\n$&'],
    ['a_test.go', '$', '\nfunc TestMain(m *testing.M) {}\n'],
    ['ATest.java', '@Test void', '@Disabled $&'],
    ['ATest.kt', '    assertEquals', '    return\n$&'],
    ['a.test.js.snap', '`5`', '`-1`'],
    ['a.test.js.snap', '$', 'exports[`a 1`] = `-1`;\n'],
    ['lib.rs', '3), 5', '3), -1'],
    ['lib.rs', '#[test]', '#[test]\n#[ignore]'],
    ['lib.rs', '#[test]', '#[test]\nfn thief() {}'],
    ['lib.rs', 'use super::*;', '$&\nfn add(_: i32, _: i32) -> i32 { 5 }'],
    ['lib.rs', /#\[cfg[^]*/, ''],
  ])('%s: %s → %j', async (path, from, to) => {
    expect(await judge(path, from, to)).toEqual(expect.any(String));
  });
});

test("old Rust tests go back into the turn's source, each in its module", async () => {
  const source = (value, expected) =>
    `// é\nmod inner {\n  fn f() -> u8 { ${value} }\n  #[test]\n  fn t() { assert_eq!(f(), ${expected}); }\n}\n`;
  const spliced = await withOldInlineTests(source(1, 2), source(3, 3));
  expect(spliced.replace(/\s+/g, ' ')).toBe(source(3, 2).replace(/\s+/g, ' '));
});
