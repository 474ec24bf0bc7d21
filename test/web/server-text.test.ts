import { expect, test } from 'vitest';
import controls from '../../src/web/i18n/server/controls.json';
import { openScreen, see } from './screen.ts';
import { sourceSentences } from './source-sentences.ts';

const files = import.meta.glob('../../src/web/i18n/server/translations/*.json', {
  eager: true,
  import: 'default',
});
const translations = Object.assign({}, ...Object.values(files));
const places = (wording) => new Set(wording.match(/\{\d+\}/g));
const CONVERTED = /^executors\//;

test('C19: each sentence that can reach the screen has its tag and its translations', () => {
  const sentences = sourceSentences().filter(({ file }) => CONVERTED.test(file));
  const listed = (lacks) => sentences.filter(lacks).map(({ file, code }) => `${file}: ${code}`);
  expect({
    untagged: listed(({ untagged }) => untagged),
    untranslated: listed(({ code }) => /[a-z]/.test(code) && !translations[code]),
  }).toEqual({ untagged: [], untranslated: [] });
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
