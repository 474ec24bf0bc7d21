import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, test } from 'vitest';
import controls from '../../src/web/i18n/server/controls.json';
import { chimera } from '../support/cli.ts';
import { questionStep } from '../support/questions.ts';
import { scriptedRun } from '../support/scripted-agent.ts';
import { git } from '../support/tree.ts';
import { openScreen, see } from './screen.ts';
import { sourceSentences } from './source-sentences.ts';

const files = import.meta.glob('../../src/web/i18n/server/translations/*.json', {
  eager: true,
  import: 'default',
});
const translations = Object.assign({}, ...Object.values(files));
const places = (wording) => new Set(wording.match(/\{\d+\}/g));

test('C19: each sentence that can reach the screen has its tag and its translations', () => {
  const sentences = sourceSentences();
  const used = new Set(sentences.map(({ code }) => code));
  const listed = (lacks) => sentences.filter(lacks).map(({ file, code }) => `${file}: ${code}`);
  expect({
    untagged: listed(({ untagged }) => untagged),
    untranslated: listed(({ code }) => /[a-z]/.test(code) && !translations[code]),
    unused: Object.keys({ ...translations, ...controls }).filter((code) => !used.has(code)),
  }).toEqual({ untagged: [], untranslated: [], unused: [] });
});

test('C19: a translation is in every language, and keeps every value', () => {
  const faulty = Object.entries(translations).filter(([code, { es, it, ja }]) =>
    [es, it, ja].some(
      (text) => !text || places(text).symmetricDifference(places(controls[code] ?? code)).size > 0,
    ),
  );
  expect(faulty).toEqual([]);
});

test.each([
  [
    'en-US',
    'The agent failed: boomTry again, or pick another agent above the message box.',
    'Set a check command in Turn options.',
  ],
  [
    'es-ES',
    'El agente falló: boomVuelve a intentarlo, o elige otro agente encima del mensaje.',
    'Pon un comando de comprobación en Opciones del turno.',
  ],
])('in %s, an error and a reason name the control, not the flag', async (locale, error, reason) => {
  const { send, transcript } = await openScreen({
    files: { 'a.txt': '' },
    config: { verify: undefined },
    window: { locale },
  });
  await send({ edit: 'a.txt', content: 'a' });
  await see(transcript).toContainText(reason);
  await send({ fail: 'boom' });
  await see(transcript.getByRole('alert')).toContainText(error);
  expect(await transcript.textContent()).not.toContain('--');
});

/** Three English words in a row, outside code, paths and what the test itself sent. */
const englishIn = async (locator) =>
  (await locator.innerText())
    .replace(/^script: .*|npm i -g .*|\S*\/\S*/gm, '')
    .match(/\b[A-Za-z]{2,}( [a-z]{2,}){2,}/g);

test('C19: in Japanese, a stopped turn, an interrupted one and Doctor have no English sentence', async () => {
  const { send, page, button, transcript, server, restart, workspace } = await openScreen({
    window: { locale: 'ja-JP' },
  });
  await send({ edit: 'a.txt' }, { hang: 'until cancel' });
  await expect.poll(() => existsSync(join(workspace, 'a.txt'))).toBe(true);
  await page.keyboard.press('Control+.');
  await see(transcript).toContainText('ターンは停止されました。');

  await send({ edit: 'b.txt' }, questionStep('どちら？', {}));
  await see(button('回答する')).toBeVisible();
  await server.stop('SIGKILL');
  await restart();
  await see(transcript).toContainText('このターンが終わる前に Chimera が停止しました。');
  await see(transcript).toContainText('回答なし。 先にターンが終了しました。');
  expect(await englishIn(transcript)).toBe(null);

  await button('診断').click();
  await see(page.getByRole('main')).toContainText('ANTHROPIC_API_KEY を設定してください。');
  expect(await englishIn(page.getByRole('main'))).toBe(null);
});

test("C19: another process's receipt is translated, with secrets masked, and one with no codes shows as it is", async () => {
  const { page, transcript, workspace, home } = await openScreen({ window: { locale: 'ja-JP' } });
  const env = { CHIMERA_HOME: home, SHOP_TOKEN: 'sk-0123456789abcdef' };
  const steps = [{ shell: 'git tag v1' }, { fail: `bad key ${env.SHOP_TOKEN}` }];
  const { stdout } = await chimera(scriptedRun(steps, '--events'), { cwd: workspace, env });
  expect([stdout.includes('"params"'), stdout.includes(env.SHOP_TOKEN)]).toEqual([true, false]);
  await page.getByRole('link', { name: /script/ }).click();
  await see(transcript).toContainText('エージェント が失敗しました: bad key [masked]');
  await see(transcript).toContainText('タグ v1 を作成');

  using db = new DatabaseSync(join(home, 'chimera.db'));
  db.exec(`UPDATE turn_records SET receipt = json_remove(receipt, '$.sentences');
    UPDATE events SET data = json_remove(data, '$.sentences')`);
  await page.reload();
  await see(transcript).toContainText('The agent failed: bad key [masked]');
});

test('C19: what an undo in another process kept is translated too', async () => {
  const { page, transcript, workspace, home } = await openScreen({ window: { locale: 'ja-JP' } });
  const inProject = { cwd: workspace, env: { CHIMERA_HOME: home } };
  await chimera(scriptedRun([{ edit: 'notes/a.txt' }, { shell: 'git branch idea' }]), inProject);
  git(workspace, 'commit', '--allow-empty', '-m', 'Mine');
  git(workspace, 'branch', '--force', 'idea');
  const { stdout } = await chimera(['undo'], inProject);
  expect(stdout).toContain('It has moved since. It would have been deleted.');
  await page.getByRole('link', { name: /script/ }).click();
  await see(transcript).toContainText('その後、動きました。 本来は削除されるはずでした。');
});
