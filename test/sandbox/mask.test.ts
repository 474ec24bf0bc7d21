import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { credentialsInVariable } from '../../src/sandbox/credential-values.ts';
import { maskOf } from '../../src/sandbox/mask.ts';
import { chimera, chimeraJson } from '../support/cli.ts';
import { scriptedRun } from '../support/scripted-agent.ts';
import { git, tempRepository } from '../support/tree.ts';

function learned(content) {
  const mask = maskOf([]);
  mask.learn(content);
  return mask;
}

test.each([
  ['API_KEY=made-up-value', 'made-up-value'],
  ['\ufeffexport DB_PASSWORD="two words #1" # note\r\n', 'two words #1'],
  ["JWT_SECRET='it\"s-made-up'", 'it"s-made-up'],
  ['SMTP_PASS=hunter2 # note', 'hunter2'],
  ['PASSWORD=$ecretWord', '$ecretWord'],
  ['STRIPE_KEY=made_up_123', 'made_up_123'],
  ['PIN_SECRET=123456789012', '123456789012'],
  ['DATABASE_URL=postgres://app:p@ss-word@db:5432/app', 'p@ss-word'],
  ['HOOK=https://example.com/T1/a1b2c3d4e5f6g7h8i9j0k1l2', 'a1b2c3d4e5f6g7h8i9j0k1l2'],
  ['{"user":"me","clientSecret":"made\\"up-value"}', 'made"up-value'],
  ['db:\n  password: made-up-value\n', 'made-up-value'],
  ['<password>made-up-value</password>', 'made-up-value'],
  ['//registry.example.com/:_authToken=made-up-value', 'made-up-value'],
  ['machine example.com login me password made-up-value', 'made-up-value'],
  ['DB="Server=db;Password=made-up-value;Pooling=true"', 'made-up-value'],
  ['db:5432:app:me:made-up-value', 'made-up-value'],
  [
    '-----BEGIN PRIVATE KEY-----\nmadeUpLineOfAKey/madeUp\n-----END PRIVATE KEY-----',
    'madeUpLineOfAKey/madeUp',
  ],
  ['madeupmasterkeyvalue\n', 'madeupmasterkeyvalue'],
])('S9: masks the credential of %j', (content, secret) => {
  const mask = learned(content);
  expect(mask.text(`<${secret}>`)).toBe('<[masked]>');
  expect(mask.text(content)).toContain('[masked]');
});

test('ordinary settings stay as they are', () => {
  const content = `DEBUG=true
PORT=3000
HOST=localhost
NODE_ENV=development
APP_NAME=my-application
BASE_URL=http://localhost:3000/api/v1
DATABASE_URL=postgres://postgres:postgres@localhost/app
USE_TOKEN=true
TOKEN_TTL=86400000
TOKEN_URL=https://example.com/oauth/token
SORT_KEY=created_at
PRIVATE_KEY=./keys/server.pem
API_KEY=
NEXT_LINE=untouched
SECRET=\${OTHER}
`;
  expect(learned(content).text(content)).toBe(content);
});

test.each([
  ['PWD', '/home/me/Some Project'],
  ['MAX_THINKING_TOKENS', '10000000'],
  ['GOOGLE_APPLICATION_CREDENTIALS', import.meta.filename],
  ['GIT_CONFIG_KEY_0', 'safe.directory'],
  ['npm_config_user_agent', 'npm_package_devDependencies_x'],
  ['ANTHROPIC_BASE_URL', 'http://127.0.0.1:4010'],
])('%s holds no credential', (name, value) => {
  expect(credentialsInVariable(name, value, false)).toEqual([]);
});

test('masks the forms that JSON and URLs give a value, in any string of a document', () => {
  const secret = 'a"b/c d+e';
  const masked = maskOf([secret]).json({
    list: [JSON.stringify(secret), 1, null],
    url: encodeURIComponent(secret),
  });
  expect(masked).toEqual({ list: ['"[masked]"', 1, null], url: '[masked]' });
});

test('S9: a stream gives what the whole text gives, wherever it is cut, and no secret survives', async () => {
  const string = (options) => fc.string({ unit: fc.constantFrom(...'ab-]'), ...options });
  const secrets = fc.array(string({ minLength: 4, maxLength: 7 }), { minLength: 1, maxLength: 4 });
  await fc.assert(
    fc.property(
      secrets,
      fc.array(fc.oneof(fc.nat(3), string())),
      fc.array(fc.nat(6)),
      (values, parts, sizes) => {
        const text = parts.map((part) => values[part] ?? String(part)).join('');
        const mask = maskOf(values);
        const stream = mask.stream();
        let at = 0;
        const early = sizes.map((size) => stream.push(text.slice(at, (at += size)))).join('');
        expect(early + stream.push(text.slice(at)) + stream.flush()).toBe(mask.text(text));
        for (const shown of mask.text(text).split('[masked]'))
          expect(values.filter((value) => shown.includes(value))).toEqual([]);
      },
    ),
    { seed: 1, numRuns: 3000 },
  );
});

test('a stream holds back only what may become a secret', () => {
  const stream = maskOf(['sk-made-up']).stream();
  const pushed = ['Hello, world. ', 'It is sk-ma', 'de-up', ' or sk-m', 'ore'].map((chunk) =>
    stream.push(chunk),
  );
  expect(pushed).toEqual(['Hello, world. ', 'It is ', '[masked]', ' or ', 'sk-more']);
});

test('S9: printed secrets are in no event, answer, verdict or stored receipt', async () => {
  const cwd = tempRepository({ '.gitignore': '.env\n', '.env': 'PORT=3000\nAPI_KEY=from-the-file-1\n' });
  const steps = [
    { shell: 'cat .env; echo $DEPLOY_TOKEN; touch new' },
    { say: 'They are from-the-' },
    { say: 'file-1 and from-the-s' },
    { say: 'hell-2.' },
  ];
  const options = { cwd, env: { DEPLOY_TOKEN: 'from-the-shell-2' } };
  const flags = ['--events', '--pass-env', 'DEPLOY_TOKEN', '--verify', 'cat .env'];
  const { stdout } = await chimera(scriptedRun(steps, ...flags), options);
  const { json: receipt } = await chimeraJson(['show'], { cwd });

  expect(receipt.answer).toContain('They are [masked] and [masked].');
  expect(receipt.verdict.output).toContain('PORT=3000\nAPI_KEY=[masked]');
  expect(stdout).toContain('PORT=3000\\nAPI_KEY=[masked]\\n[masked]');
  expect(stdout + JSON.stringify(receipt)).not.toMatch(/from-the-file-1|from-the-shell-2/);
});

test("S9: so are the logins in git's config", async () => {
  const cwd = tempRepository({ a: 'a' });
  git(cwd, 'remote', 'add', 'origin', 'https://ci:made-up-hush@example.com/app.git');
  git(cwd, 'config', 'http.extraheader', 'AUTHORIZATION: basic bWFkZS11cC1odXNo');
  const { stdout } = await chimera(scriptedRun([{ shell: 'git config --local -l' }], '--events'), { cwd });
  expect(stdout).toContain('https://ci:[masked]@example.com/app.git');
  expect(stdout).toContain('AUTHORIZATION: [masked]');
});

test('S9: a secret with colour inside it is masked, and other colour is left', () => {
  const mask = maskOf(['made-up-value']);
  expect(mask.text('KEY=\x1b[01;31m\x1b[Kmade\x1b[m\x1b[K-up-value')).toBe('KEY=[masked]');
  expect(mask.text('\x1b[31mmade-up-value')).toBe('\x1b[31m[masked]');
});

test('a password that is a plain word does not break a stored model history', () => {
  const message = { role: 'assistant', content: [{ type: 'reasoning', text: 'assistant' }] };
  expect(maskOf(['assistant', 'reasoning']).json(message)).toEqual({
    role: 'assistant',
    content: [{ type: 'reasoning', text: '[masked]' }],
  });
});
