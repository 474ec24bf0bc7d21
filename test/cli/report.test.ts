import { dirname } from 'node:path';
import * as fc from 'fast-check';
import { marked } from 'marked';
import { beforeAll, expect, test } from 'vitest';
import { receiptMarkdown } from '../../src/turns/report/markdown.ts';
import { receiptSections } from '../../src/turns/report/receipt.ts';
import { shortened } from '../../src/turns/report/section.ts';
import { chimera, chimeraJson } from '../support/cli.ts';
import { tempFolder } from '../support/tree.ts';

let receipt;
beforeAll(async () => {
  receipt = (await chimeraJson(['exec', '--', 'touch', 'a.txt'], { cwd: tempFolder() })).json;
});

/** The receipt, with `text` wherever an agent has a say. */
function saying(text, count = 1) {
  const many = (entry) => Array.from({ length: count }, () => entry);
  const entries = many({ path: text, reason: text });
  return {
    ...receipt,
    message: text,
    answer: text,
    executor: 'acp',
    model: text,
    stopped_reason: 'error',
    error: { code: 'x', message: text, fix: text },
    changes: many({ ...receipt.changes[0], path: text }),
    git: many({ repository: '.', summary: text }),
    blocked: many({ reason: text, allow: text }),
    taint_sources: many({ kind: 'web', source: text }),
    auto_approved: many(text),
    hazards: entries,
    uncovered: entries,
    refused_writes: entries,
    verdict: {
      ...receipt.verdict,
      state: 'failed',
      command: text,
      reason: text,
      output: text,
      tampering: entries,
      newly_failing: many(text),
    },
  };
}

test("S2: in Markdown an agent's text never becomes markup, a link or a mention", async () => {
  const pieces = [
    '`',
    '```',
    '~~~',
    '\n',
    ' ',
    '    ',
    '\\',
    '<img src=x>',
    '![a](http://a.example/b)',
    'http://a.example',
    'www.a.example',
    'a@b.example',
    '@someone',
    '#12',
    '# ',
    '**',
    '_',
    '|',
    '- ',
    '---',
    '1. ',
    '> ',
    '[ ] ',
    '&lt;',
    '$x$',
    'word',
    '\x1b[31m',
  ];
  const shape = (text) => {
    const types = [];
    marked.walkTokens(marked.lexer(receiptMarkdown(saying(text), { conversation: true })), (token) => {
      if (token.type === 'text' && !token.tokens) expect(token.raw).not.toMatch(/[@#<&$\\]/);
      if (!['text', 'codespan', 'code', 'space'].includes(token.type)) types.push(token.type);
    });
    return types;
  };
  const plain = shape('word');
  await fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 6 }), (parts) => {
      fc.pre(parts.join('').trim() !== '');
      expect(shape(parts.join(''))).toEqual(plain);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('a huge receipt still fits a pull request comment, and says what it leaves out', () => {
  const markdown = receiptMarkdown(saying('long/path '.repeat(500), 3000), { conversation: true });
  expect(markdown.length).toBeLessThan(65_536);
  expect(markdown).toMatch(/and 2,9\d\d more/);
});

test('show --format markdown', async () => {
  const { stdout } = await chimera(['show', receipt.turn_id, '--format', 'markdown']);
  expect(stdout).toMatch(/^### Chimera receipt [^]*\*\*Changes:\*\* 1 file\n\n- A `a\.txt`/);
});

test('a comma between names stays outside their code spans', () => {
  const markdown = receiptMarkdown({ ...receipt, env_forwarded: ['A_KEY', 'B_KEY'] });
  expect(markdown).toContain('forwarded `A_KEY`, `B_KEY`');
});

test('hazards come first, and a figure that is 0 differs from one that is unknown', () => {
  const usage = (figures) =>
    receiptSections({ ...receipt, executor: 'native', ...figures }).find(({ label }) => label === 'Usage')
      .summary;
  expect(receiptSections(saying('x'))[0].label).toBe('Hazards');
  expect(usage({ prompt_tokens: 1200 })).toBe('tokens 1,200 in, unknown out · cost unknown');
  expect(usage({ prompt_tokens: 0, completion_tokens: 0, usd: 0 })).toBe('tokens 0 in, 0 out · $0.00');
  expect(usage({ usd: 0.00042 })).toContain('$0.00042');
});

test('a shortened list keeps the entries that stand out', () => {
  const items = Array.from({ length: 50 }, (_, index) => ({
    subject: `${index}`,
    tone: index === 49 ? 'warn' : undefined,
  }));
  expect(shortened(items, 2)).toEqual([items[0], items[49], { note: 'and 48 more' }]);
});

test("a test runner's caches take one line and a refusal is listed once; in full, each has its own", () => {
  const cache = (path) => ({
    ...receipt.changes[0],
    path,
    by: 'verifier',
    ignored: true,
    ignored_folder: dirname(path),
  });
  const busy = {
    ...receipt,
    changes: [cache('.cache/a'), cache('.cache/b'), ...receipt.changes, cache('src/__pycache__/a')],
    permissions: [
      ['Write b.txt', 'b.txt'],
      ['Edit', 'c.txt'],
      ['Search d for x', 'd'],
    ].map(([title, path]) => ({ title, paths: [path], answer: 'denied', by: 'user' })),
    refused_reads: [{ path: 'd', reason: 'No.' }],
    refused_writes: ['b.txt', 'c.txt'].map((path) => ({ path, reason: 'No.' })),
    env_withheld: ['GH_TOKEN'],
  };
  const section = (label, full) => receiptSections(busy, full).find((each) => each.label === label);
  const names = (...which) => section(...which).items.map(({ subject, note }) => subject ?? note);
  expect(names('Changes')).toEqual(['a.txt', 'and 3 files · ignored · by the checks']);
  expect(names('Changes', true)).toEqual(['a.txt', '.cache/', 'src/__pycache__/a']);
  expect(names('Refused')).toEqual(['Write b.txt', 'Edit', 'Search d for x', 'c.txt']);
  expect(section('Sandbox', true).summary).toContain('GH_TOKEN');
});

test('H11: source leads, and an ignored folder is one line outside the totals', async () => {
  const cwd = tempFolder({ '.gitignore': 'node_modules\n.env\n', 'src/z.js': 'a\n' });
  const script = `mkdir -p node_modules/a; for n in $(seq 60); do echo $n > node_modules/a/$n.js; done
    echo b >> src/z.js; echo A=1 > .env`;
  const { stdout, stderr } = await chimera(['exec', '--', 'sh', '-c', script], { cwd });
  const listed =
    /Changes +1 file · \+1 · and 61 ignored\n +M src\/z\.js +\+1\n +A \.env +\+1 · ignored\n +A node_modules\/ +60 files · ignored\n/;
  expect(stdout + stderr).toMatch(listed);
  expect((await chimera(['show'], { cwd })).stdout).toMatch(listed);
  expect((await chimera(['show', '--format', 'markdown'], { cwd })).stdout).toContain(
    '- M `src/z.js` +1\n- A `.env` +1 · ignored\n- A `node_modules/` 60 files · ignored\n',
  );
  expect((await chimera(['log'], { cwd })).stdout).toMatch(/ 1 file /);
  const paths = (await chimeraJson(['show'], { cwd })).json.changes.map(({ path }) => path);
  expect(paths).toHaveLength(62);
  expect(paths).toEqual(paths.toSorted());
});

test('H11: a receipt that names no ignored folder is grouped by where no source changed', () => {
  const change = (path, ignored) => ({ ...receipt.changes[0], path, ignored });
  const changes = [
    change('.env', true),
    change('web/node_modules/a/1.js', true),
    change('web/node_modules/b/2.js', true),
    change('web/src/app.js', false),
  ];
  const { items } = receiptSections({ ...receipt, changes }).find(({ label }) => label === 'Changes');
  expect(items.map(({ subject }) => subject)).toEqual(['web/src/app.js', '.env', 'web/node_modules/']);
});
