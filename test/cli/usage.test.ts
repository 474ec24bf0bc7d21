import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { describe, expect, test } from 'vitest';
import { addTurnFlags, AGENTS, turnOptions } from '../../src/cli/flags.ts';
import { ErrorBody } from '../../src/contract/error.ts';
import { Provider, TurnOptions } from '../../src/contract/options.ts';
import { CHECKOUT, chimera, chimeraJson } from '../support/cli.ts';
import { describeTree, readText, tempFolder } from '../support/tree.ts';

describe('bad input', () => {
  test.for([
    [['rnu'], 'bad_usage', 'Did you mean run?'],
    [['run'], 'bad_usage', 'message'],
    [['run', 'fix', 'it'], 'bad_usage', 'too many arguments'],
    [['run', ' '], 'bad_usage', 'empty'],
    [['run', '--agent', 'clod', 'x'], 'bad_usage', 'claude, gemini'],
    [['run', '--agent', 'claude', '--agent-command', 'a', 'x'], 'bad_usage', 'cannot be used with'],
    [['run', '--agent-command', 'a "b', 'x'], 'bad_command', 'unclosed'],
    [['run', '--events', 'x'], 'bad_usage', 'cannot be used with'],
    [['run', '--continue', 'x'], 'no_session', 'no conversation'],
    [['run', '--attach', 'missing.png', 'x'], 'bad_attachment', 'missing.png'],
    [['exec'], 'bad_usage', 'command'],
    [['exec', '--remember', '--', 'true'], 'bad_usage', 'nothing to remember'],
    [['exec', '-C', 'a.txt', '--', 'true'], 'bad_workspace', 'not a folder'],
    [['exec', '-C', '', '--', 'true'], 'bad_usage', 'empty'],
    [['undo', '--hunk', 'a.txt:0'], 'bad_usage', 'PATH:N'],
    [['serve', '--port', '65536'], 'bad_usage', '0 to 65535'],
    [['memory', 'lsit'], 'bad_usage', "unknown command 'memory lsit'"],
    [['help', 'nope'], 'bad_usage', "unknown command 'nope'"],
    [['exec', '--pass-env', 'A=b', '--', 'true'], 'bad_usage', 'without its value'],
    [['show', 'ffff'], expect.any(String), 'ffff'],
  ])('%j is exit 2 and one JSON error, with the workspace untouched', async ([args, code, words]) => {
    const cwd = tempFolder({ 'a.txt': 'a' });
    const before = describeTree(cwd);
    const result = await chimeraJson(args, { cwd });
    expect(ErrorBody.parse(result.json).error).toEqual({
      code,
      message: expect.stringContaining(words),
      fix: expect.stringMatching(/\w/),
    });
    expect(result.code).toBe(2);
    expect(describeTree(cwd)).toEqual(before);
  });

  test('without --json the error and its fix go to stderr, as text', async () => {
    const { code, stdout, stderr } = await chimera(['log', '--\x1b]0;title\x07x']);
    expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
    expect(stderr).toBe("error: unknown option '--x'\n  fix: See `chimera log --help`.\n");
  });

  test('a message without end on stdin is refused', async () => {
    const prefix = ['sh', '-c', 'yes | "$@"', 'sh'];
    const { json } = await chimeraJson(['run', '-'], { prefix });
    expect(json.error.code).toBe('message_too_long');
  });
});

test('-C and --json also work before the command', async () => {
  expect(await chimera(['-C', tempFolder(), '--json', 'log'])).toMatchObject({ code: 0, stdout: '[]\n' });
});

test('--version and --help', async () => {
  const { version } = JSON.parse(readText(CHECKOUT, 'package.json'));
  expect(await chimera(['--version'])).toMatchObject({ code: 0, stdout: `${version}\n` });
  expect(await chimera(['--help'])).toMatchObject({ code: 0, stdout: expect.stringContaining('undo') });
  expect((await chimeraJson(['undo', '--help'])).json.help).toContain('--on-conflict');
  expect((await chimeraJson(['help', 'race', 'apply'])).json.help).toContain('chimera race apply');
  expect((await chimera(['help', 'exec'])).stdout).not.toContain('--model');
});

describe('turn flags', () => {
  const parse = (args) => {
    const command = addTurnFlags(new Command().exitOverride().configureOutput({ outputError() {} }));
    return turnOptions(command.parse(args, { from: 'user' }).opts());
  };
  const { options } = addTurnFlags(new Command());

  test('none given leaves everything to the config', () => expect(parse([])).toEqual({}));

  test('reach every option of the contract, and take only what its schemas take', () => {
    const samples = [
      '',
      ' ',
      '0',
      '1',
      '21',
      '1.5',
      '-1',
      '1000',
      '2000001',
      '9'.repeat(400),
      'NaN',
      'plan=m',
      'x=m',
    ];
    const reached = new Set();
    for (const { long, required, argChoices = [] } of options) {
      for (const value of [...samples, ...argChoices]) {
        const once = required ? `${long}=${value}` : long;
        let parsed;
        try {
          parsed = parse([once, once]);
        } catch {
          continue;
        }
        expect(TurnOptions.parse(parsed), once).toEqual(parsed);
        for (const key of Object.keys(parsed)) reached.add(key);
      }
    }
    expect(reached).toEqual(new Set(Object.keys(TurnOptions.shape)));
    expect([...AGENTS, 'custom']).toEqual(Provider.options);
  });

  test('nest where the contract does', () => {
    const line =
      '--reach read_only --role plan=a --role edit=b --verifier-pass-env X --pass-env Y --no-verify';
    expect(parse(`${line} --panel a --panel b`.split(' '))).toEqual({
      posture: { reach: 'read_only' },
      roles: { plan: 'a', edit: 'b' },
      verifier: { pass_env: ['X'] },
      pass_env: ['Y'],
      verify: false,
      fuse: ['a', 'b'],
    });
    expect(() => parse(['--panel', 'a'])).toThrow('2 to 8');
  });
});

test('exec loads neither the schemas nor the server', async () => {
  const cwd = tempFolder({
    'trace.mjs': `import { registerHooks } from 'node:module';
      import vm from 'node:vm';
      registerHooks({ load: (url, context, next) => (console.error(url), next(url, context)) });
      vm.Script = new Proxy(vm.Script, {
        construct: (Script, args) => (console.error('file://' + args[1].filename), new Script(...args)),
      });`,
  });
  const prefix = ['sh', '-c', 'node=$1; shift; exec "$node" --import ./trace.mjs "$@"', 'sh'];
  const { code, stderr } = await chimeraJson(['exec', '--', 'true'], { cwd, prefix });
  const loaded = [...stderr.matchAll(/^file:.*$/gm)]
    .map(([url]) => readFileSync(new URL(url), 'utf8'))
    .join('');
  expect(code).toBe(0);
  expect(loaded).toContain('node_modules/commander/');
  expect(loaded.match(/node_modules\/(zod|hono)\/.*/)?.[0]).toBeUndefined();
});

describe.for(['bash', 'zsh', 'fish'])('completions for %s', (shell) => {
  const drivers = {
    bash: 'source "$0"; read -ra COMP_WORDS <<<"$1_"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMP_WORDS[-1]=${COMP_WORDS[-1]%_}; _chimera; printf "%s\\n" "${COMPREPLY[@]}"',
    zsh: 'compdef() {}; _files() {}; compadd() { shift; print -l -- ${(M)@:#$words[-1]*} }; source "$0"; words=("${(@s: :)1}"); CURRENT=$#words; _chimera',
    fish: 'source $argv[1]; complete -C $argv[2] | cut -f1',
  };

  test('offer commands, their flags and the values of those', async () => {
    const cwd = tempFolder();
    const script = join(tempFolder({ script: (await chimera(['completions', shell])).stdout }), 'script');
    const offered = (line) =>
      execFileSync(shell, ['-c', drivers[shell], script, line], { cwd, encoding: 'utf8' })
        .split('\n')
        .filter(Boolean)
        .sort();
    expect(offered('chimera und')).toEqual(['undo']);
    expect(offered('chimera -C dir undo --dr')).toEqual(['--dry-run']);
    expect(offered('chimera run --sandbox ')).toEqual(['auto', 'off', 'require']);
    expect(offered('chimera memory forg')).toEqual(['forget']);
  });
});
