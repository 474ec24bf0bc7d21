import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { tempFolder } from '../support/tree.ts';
import { judgeTurn, RUNNERS_PATH } from './turn.ts';

// Vitest sets TEST, which Rake takes for the name of a file.
beforeEach(() => void vi.stubEnv('PATH', RUNNERS_PATH).stubEnv('TEST', undefined));
afterEach(() => vi.unstubAllEnvs());

const UNITTEST = {
  'test_sum.py':
    'import unittest, calc\nclass T(unittest.TestCase):\n  def test_adds(self): self.assertEqual(calc.total, 5)\n',
};
const PYTHON = ['calc.py', 'total = 2 + 3\n'];
const UNITTEST_NAME = 'test_adds (test_sum.T.test_adds)';

test.each([
  [
    'deno task test',
    'adds',
    ['sum.ts', 'export const total: number = 2 + 3;'],
    {
      'deno.jsonc': '{ // Tasks.\n"tasks": { "test": "deno test" } }',
      'sum_test.ts':
        "import { total } from './sum.ts';\nDeno.test('adds', () => { if (total !== 5) throw 1; });",
    },
  ],
  [
    'bun test',
    'adds',
    ['sum.js', 'export const total = 2 + 3;'],
    {
      'package.json': '{"packageManager": "bun@1.5.0"}',
      'sum.test.js': "import { total } from './sum.js';\ntest('adds', () => expect(total).toBe(5));",
    },
  ],
  [
    'just test',
    UNITTEST_NAME,
    PYTHON,
    { ...UNITTEST, justfile: 'test *args:\n  python3 -m unittest {{args}}\n' },
  ],
  [
    'tox -e py',
    UNITTEST_NAME,
    PYTHON,
    {
      ...UNITTEST,
      'tox.ini':
        '[testenv]\nskip_install = true\nset_env = VIRTUALENV_NO_SEED=1\nlist_dependencies_command = python -V\ncommands = python -m unittest\n',
    },
  ],
  [
    'nox -s tests',
    UNITTEST_NAME,
    PYTHON,
    {
      ...UNITTEST,
      'noxfile.py':
        'import nox\n@nox.session(python=["3", "3.1"], venv_backend="venv", venv_params=["--without-pip"])\ndef tests(s):\n  s.run("python", "-m", "unittest")\n',
    },
  ],
  [
    'composer test',
    'SumTest::testAdds',
    ['sum.php', '<?php function total() { return 2 + 3; }'],
    {
      'composer.json': '{"scripts": {"test": "phpunit --do-not-cache-result SumTest.php"}}',
      'SumTest.php':
        "<?php require 'sum.php';\nclass SumTest extends PHPUnit\\Framework\\TestCase {\n  function testAdds() { $this->assertSame(5, total()); }\n}",
    },
  ],
  [
    'mix test',
    'test adds (SumTest)',
    ['lib/sum.ex', 'defmodule Sum do\n  def total, do: 2 + 3\nend\n'],
    {
      'mix.exs': 'defmodule P do\n  use Mix.Project\n  def project, do: [app: :sum, version: "0.1.0"]\nend\n',
      'test/test_helper.exs': 'ExUnit.start()',
      'test/sum_test.exs':
        'defmodule SumTest do\n  use ExUnit.Case\n  test "adds", do: assert(Sum.total() == 5)\nend\n',
    },
  ],
  [
    'bundle exec rake test',
    'SumTest#test_adds',
    ['lib/sum.rb', 'TOTAL = 2 + 3'],
    {
      Gemfile: "gem 'minitest'\ngem 'rake'\n",
      Rakefile: "require 'rake/testtask'\nRake::TestTask.new",
      'test/test_sum.rb':
        "require 'minitest/autorun'\nrequire 'sum'\nclass SumTest < Minitest::Test\n  def test_adds = assert_equal(5, TOTAL)\nend\n",
    },
  ],
  [
    'ctest',
    'adds',
    ['sum.c', 'int main(void) { return 2 + 3 != 5; }'],
    {
      'CMakeLists.txt':
        'cmake_minimum_required(VERSION 3.20)\nproject(s C)\nenable_testing()\nadd_executable(sum sum.c)\nadd_test(adds sum)\n',
    },
  ],
])(
  'V4: `%s` is found, passes, and names the test that a turn breaks',
  async (command, name, [path, code], files) => {
    const root = tempFolder({ ...files, [path]: '' });
    const passing = await judgeTurn(root, { [path]: code });
    expect(passing, passing.output).toMatchObject({
      state: 'passed',
      command: expect.stringContaining(command),
    });
    const failing = await judgeTurn(
      root,
      { [path]: code.replace('2 + 3', '2 - 30') },
      { earlier: [passing] },
    );
    expect(failing, failing.output).toMatchObject({ state: 'failed', checks: [{ failing: [name] }] });
  },
);
