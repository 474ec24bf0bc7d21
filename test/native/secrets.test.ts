import { expect, test } from 'vitest';
import { readText, tempRepository } from '../support/tree.ts';
import { call, edit, promptOf, read, runTurn, shell, useModel, write } from './harness.ts';

const model = useModel();
const SOURCE = "import { orchard } from './orchard.js';\norchard.start();\n";
const ENV = 'DB_PASSWORD=orchard\nDB_URL=postgres://app:orchard@db/app\nSMTP_PASS=sunflower\n';
const project = (more) =>
  tempRepository({
    '.gitignore': '.env\n',
    'app.js': SOURCE,
    'compose.yml': 'SMTP_PASS: sunflower\n',
    ...more,
  });

test('S9: a password that is a word of the source is hidden from the model only where it is a password', async () => {
  const workspace = project({ '.env': ENV });
  model.play(
    read('app.js'),
    call('search', { pattern: 'start' }),
    shell('cat app.js .env compose.yml; . ./.env; echo "it is $SMTP_PASS"'),
    read('.env'),
    edit('app.js', 'orchard.start', 'orchard.run'),
  );
  const { receipt, results } = await runTurn(workspace, { message: 'Make orchard run.' });
  expect(readText(workspace, 'app.js')).toContain('orchard.run()');
  expect(JSON.stringify(results)).not.toMatch(/orchard|sunflower/);

  await runTurn(workspace, { session_id: receipt.session_id });
  const prompt = promptOf(model.requests.at(-1));
  expect(prompt).toContain('Make orchard run.');
  expect(prompt.split('orchard.start()')).toHaveLength(4);
  expect(prompt.split('DB_PASSWORD=[masked]')).toHaveLength(3);
  expect(prompt).not.toMatch(/(=|app:)orchard|sunflower/);
});

test('S9: a password in scripts and literals is no ordinary word, and stays hidden there', async () => {
  const uses = (word) =>
    `docker run -e DB_PASSWORD=${word} -d db\nmysql -p${word}\ndb --password ${word}\nCREATE USER a PASSWORD '${word}';\n`;
  const setup = `${uses('orchard')}${uses('sunflower')}connect('root', 'sunflower')\n`;
  model.play(read('setup.txt'));
  await runTurn(project({ '.env': ENV, 'setup.txt': setup }));
  const prompt = promptOf(model.requests.at(-1));
  expect(prompt).toContain('mysql -p[masked]');
  expect(prompt).not.toMatch(/orchard|sunflower/);
});

test('a password that the turn itself writes is treated alike', async () => {
  const workspace = project();
  model.play(write('.env', ENV), read('app.js'));
  const { receipt } = await runTurn(workspace);
  await runTurn(workspace, { session_id: receipt.session_id });
  const prompt = promptOf(model.requests.at(-1));
  expect(prompt).toContain('orchard.start()');
  expect(JSON.stringify(model.requests.at(-1))).not.toMatch(/(=|app:)orchard|sunflower/);
});
