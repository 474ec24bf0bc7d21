import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CONTROLS } from '../../src/web/i18n/server/controls.ts';
import { SENTENCES as errors } from '../../src/web/i18n/server/errors.ts';
import { SENTENCES as fixes } from '../../src/web/i18n/server/fixes.ts';
import { SENTENCES as reasons } from '../../src/web/i18n/server/reasons.ts';
import { writeFiles } from '../support/tree.ts';
import { openScreen, see } from './screen.ts';

test('each sentence that the screen rewords or translates is still one that the server says', () => {
  const root = join(import.meta.dirname, '../../src');
  const sources = globSync('**/*.ts', { cwd: root, exclude: ['web'] }).map((file) =>
    readFileSync(join(root, file), 'utf8'),
  );
  const said = [...sources, ...Object.values(CONTROLS)].join('\n').replaceAll('\\', '');
  // The server puts some together from a subject and the rest.
  const parts = (sentence) => sentence.split(/{}|^The agent |[.:]? ?$/).map((part) => part.trim());
  const gone = Object.keys({ ...CONTROLS, ...errors, ...fixes, ...reasons }).filter((sentence) =>
    parts(sentence).some((part) => !said.includes(part)),
  );
  expect(gone).toEqual([]);
});

test.each([
  [
    'en-US',
    'The executor took longer than 1 s and was stopped.Raise the time limit in Turn options',
    'Set a check command in Turn options.',
  ],
  [
    'es-ES',
    'El ejecutor tardó más de 1 s y se detuvo.Sube el límite de tiempo en Opciones del turno',
    'Pon un comando de comprobación en Opciones del turno.',
  ],
])('in %s, an error and a reason name the control, not the flag', async (locale, error, reason) => {
  const { send, transcript, workspace } = await openScreen({
    files: { 'a.txt': '' },
    config: { verify: undefined },
    window: { locale },
  });
  await send({ edit: 'a.txt', content: 'a' });
  await see(transcript).toContainText(reason);
  writeFiles(workspace, { '.chimera.jsonc': '{"timeout": 1}' });
  await send({ hang: 'until cancel' });
  await see(transcript.getByRole('alert')).toContainText(error);
  expect(await transcript.textContent()).not.toContain('--');
});
