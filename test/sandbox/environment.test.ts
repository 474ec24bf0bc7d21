import { expect, test } from 'vitest';
import { policyEnvironment } from '../../src/sandbox/confinement/variables.ts';
import { tempFolder } from '../support/tree.ts';
import { newHome, policyFor, shell, withVariables } from './setting.ts';

const SECRET = [
  'MY_API_KEY_2',
  'gh_token',
  'AppSecret',
  'PGPASSWORD',
  'X_CREDENTIALS',
  'A_KEY',
  'A_PAT',
  'a_pass',
  'A_PWD',
];
const PLAIN = ['KEYBOARD', 'A_PATH', 'A_PASSAGE', 'odd-name'];
const allSet = (names) => Object.fromEntries(names.map((name) => [name, 'made-up']));

test.each(['require', 'off'])('secrets are withheld and named, with the sandbox %s', async (sandbox) => {
  withVariables(allSet([...SECRET, ...PLAIN, 'PASSED_TOKEN', 'CHIMERA_SERVER_TOKEN']));
  const workspace = tempFolder({ '.env': 'FROM_FILE=made-up\n' });
  const allow = { pass_env: ['PASSED_TOKEN', 'NOT_SET', 'CHIMERA_SERVER_TOKEN'] };
  const { stdout, facts } = await shell(
    "tr '\\0' '\\n' </proc/$$/environ",
    policyFor(workspace, { sandbox, allow }),
  );

  expect(stdout.match(/^.*(?==made-up$)/gm).sort()).toEqual([...PLAIN, 'PASSED_TOKEN'].sort());
  expect(facts.env_forwarded).toEqual(['PASSED_TOKEN']);
  expect(facts.env_withheld).toEqual(expect.arrayContaining([...SECRET, 'CHIMERA_SERVER_TOKEN']));
});

test.each([
  ['claude', ['ANTHROPIC_API_KEY', 'MAX_THINKING_TOKENS']],
  ['gemini', ['GEMINI_API_KEY']],
  ['codex', ['OPENAI_API_KEY']],
  ['opencode', []],
  [null, []],
])('%s gets back only its own variables', (agent, forwarded) => {
  withVariables(allSet(['ANTHROPIC_API_KEY', 'MAX_THINKING_TOKENS', 'GEMINI_API_KEY', 'OPENAI_API_KEY']));
  expect(policyEnvironment(policyFor(tempFolder(), { agent })).forwarded).toEqual(forwarded);
});

test("OpenCode gets its configured providers' keys, and a project cannot ask for others", () => {
  newHome({
    '.config/opencode/opencode.jsonc':
      '\ufeff{ // mine\r\n "model": "groq/x", "provider": {"own": {"options": {"apiKey": "{env:OWN_TOKEN}"},},}}',
  });
  const workspace = tempFolder({
    'opencode.json':
      '{"model": "openai/x", "provider": {"stripe": {"options": {"apiKey": "{env:GH_TOKEN}"}}}}',
  });
  withVariables(
    allSet(['GROQ_API_KEY', 'OWN_TOKEN', 'OPENAI_API_KEY', 'GH_TOKEN', 'STRIPE_API_KEY', 'XAI_API_KEY']),
  );
  const { forwarded } = policyEnvironment(policyFor(workspace, { agent: 'opencode' }));
  expect(forwarded).toEqual(['GROQ_API_KEY', 'OPENAI_API_KEY', 'OWN_TOKEN']);
});
