import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { rememberAllowances } from '../../src/platform/config/remember.ts';
import { parseAllowLine } from '../../src/server/parse-allowance.ts';
import { decodeText, encodeText, withCrlf, withLf } from '../../src/executors/native/text-file.ts';
import { replaceText } from '../../src/executors/native/tools/edit-file.ts';
import { pageOfLines } from '../../src/executors/native/tools/page.ts';
import { readText, tempFolder, writeFiles } from '../support/tree.ts';
import {
  answering,
  call,
  edit,
  promptOf,
  read,
  runTurn,
  shell,
  together,
  useModel,
  write,
} from './harness.ts';

const model = useModel();
const seeded = { seed: 7, numRuns: 500 };
const textFrom = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 80, size: 'max' });

async function observe(workspace, steps, options) {
  model.play(...steps);
  return (await runTurn(workspace, options)).results.map(({ observation }) => observation);
}

describe('read_file', () => {
  test('following the notes gives every character of any file', async () => {
    const property = fc.property(
      textFrom('a', 'bcdefgh', '\n'),
      fc.integer({ min: 1, max: 30 }),
      (body, maxLength) => {
        const text = `x${body}x`;
        const lines = [];
        for (let next = [0, 1, 1]; next;) {
          const page = pageOfLines(text, {
            line: Number(next[1]),
            column: Number(next[2] ?? 1),
            limit: 3,
            maxLength,
          });
          for (const [, number, line] of page.matchAll(/^(\d+)\t(.*)$/gm))
            lines[number - 1] = (lines[number - 1] ?? '') + line;
          next = /Continue with line=(\d+)(?: column=(\d+))?/.exec(page);
        }
        expect(lines.join('\n')).toBe(text);
      },
    );
    await fc.assert(property, seeded);
  });

  test('says what it cannot read', async () => {
    const workspace = tempFolder({
      'long.txt': 'line\n'.repeat(2500),
      'a.bin': Buffer.from([1, 0, 2]),
      'lib/empty': '',
      'fake.png': 'words',
    });
    execFileSync('mkfifo', [join(workspace, 'pipe')]);
    const paths = ['long.txt', 'a.bin', 'lib', 'lib/empty', 'missing', 'pipe', 'fake.png'];
    const [long, ...rest] = await observe(
      workspace,
      paths.map((path) => read(path)),
    );
    expect(long).toMatch(/2000\tline\n\[Lines 1 to 2000 of 2500\. Continue with line=2001\.]$/);
    expect(rest.join('\n')).toMatch(
      /binary.*\n.*is a folder.*\n.*empty.*\n.*does not exist.*\n.*not a regular file.*\n1\twords/,
    );
  });
});

describe('edit_file', () => {
  const utf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');
  test.each([
    ['CRLF', (text) => Buffer.from(withCrlf(text))],
    ['a BOM', (text) => Buffer.from(`\uFEFF${text}`)],
    ['Latin-1', (text) => Buffer.from(text, 'latin1')],
    ['UTF-16LE', (text) => utf16(withCrlf(text))],
    ['UTF-16BE', (text) => utf16(text).swap16()],
  ])('keeps %s, and so does write_file', async (_, save) => {
    const workspace = tempFolder({ a: save('café\none\ntwo\nend'), b: save('café\n') });
    await observe(workspace, [edit('a', 'one\ntwo', 'né $&\nx\ny'), write('b', 'thé\nvert\n')]);
    expect(readFileSync(join(workspace, 'a'))).toEqual(save('café\nné $&\nx\ny\nend'));
    expect(readFileSync(join(workspace, 'b'))).toEqual(save('thé\nvert\n'));
  });

  test('any text file comes back from decoding byte for byte', async () => {
    const start = fc.constantFrom(
      [],
      [0xef, 0xbb, 0xbf],
      [0xef, 0xbb, 0xbf, 0xef, 0xbb, 0xbf],
      [0xff, 0xfe],
      [0xfe, 0xff],
    );
    const property = fc.property(start, fc.array(fc.integer({ min: 1, max: 255 })), (mark, rest) => {
      const bytes = Buffer.from([...mark, ...rest]);
      expect(encodeText(decodeText(bytes))).toEqual(bytes);
    });
    await fc.assert(property, seeded);
  });

  test('mixed line ends outside the match stay as they are', async () => {
    const side = textFrom('a', '\n', '\r\n');
    const property = fc.property(side, side, side, (before, between, after) => {
      const around = (middle) => before + middle + between + middle + after;
      expect(replaceText(around('X\r\nY'), 'X\nY', 'Z', true)).toBe(around('Z'));
      expect(withLf(replaceText(around('X'), 'X', 'P\nQ', true))).toBe(withLf(around('P\nQ')));
    });
    await fc.assert(property, seeded);
  });

  test('refuses an ambiguous or missing match, and a character that the file cannot hold', async () => {
    const workspace = tempFolder({ a: 'x\ny\nx\n', b: 'aaa', old: Buffer.from('café', 'latin1') });
    const seen = await observe(workspace, [
      edit('a', 'x', 'z'),
      edit('b', 'aa', 'z'),
      edit('a', 'q', 'z'),
      edit('old', 'caf', '€'),
      edit('a', 'x', 'z', { replace_all: true }),
    ]);
    expect(seen.join('\n')).toMatch(
      /lines 1 and 3.*\n.*more than once.*\n.*not in the file.*\n.*cannot hold "€".*\nChanged a/,
    );
    expect([readText(workspace, 'a'), readText(workspace, 'b')]).toEqual(['z\ny\nz\n', 'aaa']);
  });

  test('refuses a file that changed since it was read, until it is read again', async () => {
    const workspace = tempFolder({ a: 'one\n' });
    const userSaves = () => (writeFiles(workspace, { a: 'one\nmine\n' }), edit('a', 'one', 'two'));
    const seen = await observe(workspace, [
      read('a'),
      userSaves,
      write('./a'),
      read('a'),
      edit('a', 'one', 'two'),
    ]);
    expect(seen.map((text) => text.includes('changed since you read it'))).toEqual([
      false,
      true,
      true,
      false,
      false,
    ]);
    expect(readText(workspace, 'a')).toBe('two\nmine\n');
  });

  test('keeps what the user saved while being asked', async () => {
    const workspace = tempFolder({ a: 'one\n' });
    const person = answering(() => (writeFiles(workspace, { a: 'one\nmine\n' }), true));
    await observe(workspace, [edit('a', 'one', 'two')], { approval: 'always', ...person });
    expect(readText(workspace, 'a')).toBe('one\nmine\n');
  });
});

test('secrets reach no provider, and their masks reach no file', async () => {
  const secret = 'sk-live-51Habcdef0123456789';
  const workspace = tempFolder({
    '.env': `PORT=1\nAPI_KEY=${secret}\n`,
    'notes.txt': `key ${secret}\n`,
    'AGENTS.md': secret,
  });
  const steps = [
    read('.env'),
    call('search', { pattern: 'sk-live' }),
    shell('cat .env'),
    write('.env', 'PORT=2\nAPI_KEY=[masked]\n'),
    edit('.env', 'PORT=1', 'PORT=3'),
  ];
  await observe(workspace, steps, {
    message: `Is ${secret} set?`,
    attachments: [{ type: 'file', path: 'notes.txt' }],
  });
  expect(promptOf(model.requests.at(-1))).toContain('API_KEY=[masked]');
  expect(JSON.stringify(model.requests)).not.toContain(secret);
  expect(readText(workspace, '.env')).toBe(`PORT=3\nAPI_KEY=${secret}\n`);
});

describe('list_files and search', () => {
  const files = {
    '.gitignore': 'out/\n',
    '.git/config': 'needle',
    'out/a.js': 'needle',
    'src/a.js': 'x\r\nNeedle\r\n-v needle\r\n',
    'src/b.py': 'needle\n',
  };

  test('leave out git and ignored files, and take patterns as text', async () => {
    const seen = await observe(tempFolder(files), [
      call('list_files', { glob: '**/*' }),
      call('list_files', { glob: '*.js', include_ignored: true }),
      call('search', { pattern: 'needle' }),
      call('search', { pattern: '^needle$', ignore_case: true, glob: 'src/*.js', context: 1 }),
      call('search', { pattern: '-v', path: 'src/a.js' }),
      call('search', { pattern: 'x', glob: '*.none' }),
      call('search', { pattern: '(' }),
      call('list_files', { path: 'nowhere' }),
    ]);
    expect(seen).toEqual([
      '.gitignore\nsrc/a.js\nsrc/b.py',
      'out/a.js\nsrc/a.js',
      'src/a.js:3:-v needle\nsrc/b.py:1:needle',
      'src/a.js:1-x\nsrc/a.js:2:Needle\nsrc/a.js:3--v needle',
      'src/a.js:3:-v needle',
      'No matches.',
      expect.stringContaining('unclosed group'),
      'There is no file or folder nowhere.',
    ]);
  });

  test('say when there is more than they show', async () => {
    const many = Object.fromEntries(
      Array.from({ length: 450 }, (_, index) => [`pkg/deep/${index}.txt`, 'hit\n']),
    );
    const seen = await observe(tempFolder({ ...many, top: '' }), [
      call('list_files', {}),
      call('list_files', { path: 'pkg/deep' }),
      call('search', { pattern: 'hit' }),
    ]);
    expect(seen).toEqual([
      'pkg/deep/ (450 files)\ntop',
      expect.stringContaining('[50 more entries.'),
      expect.stringContaining('[There are more matches.'),
    ]);
  });
});

describe('run_shell', () => {
  test('gives output and status, bounds both time and size, and leaves nothing running', async () => {
    const seen = await observe(tempFolder(), [
      shell('echo bad >&2; read line; exit 3'),
      shell('sleep 600', { timeout: 0.1 }),
      shell('seq 1 1000000'),
      shell('sleep 600 & echo left'),
      shell('echo "[$ANTHROPIC_API_KEY]"'),
    ]);
    expect(seen).toEqual([
      'bad\n[Exit code 3.]',
      '[Stopped after 0.1 s.]',
      expect.stringMatching(/^1\n2\n[^]*1000000\n\[The whole output had 6888896 characters/),
      'left\n[Exit code 0.]',
      '[]\n[Exit code 0.]',
    ]);
    expect(promptOf(model.requests.at(-1))).toContain('characters left out');
  });
});

test('reads of one step run side by side; a write waits for them, and holds back the reads after it', async () => {
  model.play(together(read('a'), read('b'), write('c', 'made'), read('c')));
  const { of, results } = await runTurn(tempFolder({ a: 'a', b: 'b' }));
  expect(
    of('tool')
      .map(({ status }) => (status === 'in_progress' ? '(' : ')'))
      .join(''),
  ).toBe('(())()()');
  expect(results.at(-1).observation).toBe('1\tmade');
});

test('update_plan becomes a plan event', async () => {
  const entries = [{ content: 'Look', status: 'in_progress' }];
  model.play(call('update_plan', { entries }));
  expect((await runTurn(tempFolder())).of('plan')).toEqual([{ entries }]);
});

test('S8: a command that misses the network gets an allow line, which can be remembered', async () => {
  const workspace = tempFolder();
  const allowLines = async () => {
    model.play(shell('echo getaddrinfo EAI_AGAIN registry.test; exit 1'));
    return (await runTurn(workspace)).receipt.blocked.map(({ allow }) => allow);
  };
  expect(await allowLines()).toEqual(['--allow-network']);
  await rememberAllowances(workspace, parseAllowLine('--allow-network'));
  expect(await allowLines()).toEqual([]);
});
