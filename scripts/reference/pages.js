// The generated parts of docs/reference/. Each stands between `<!-- generated: NAME -->` and `<!-- end -->`.
import { globSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Change } from '../../src/contract/change.ts';
import { UserConfig } from '../../src/contract/config.ts';
import { NativeOptions } from '../../src/contract/native.ts';
import { TurnOptions, TurnRequest } from '../../src/contract/options.ts';
import { Receipt } from '../../src/contract/receipt.ts';
import { UndoRequest, UndoResult } from '../../src/contract/undo.ts';
import { Verdict } from '../../src/contract/verdict.ts';
import { defaultSettings } from '../../src/platform/settings.ts';
import { commands, globalOptions, turnOptions } from './commands.js';
import { fieldTable } from './fields.js';
import { routes } from './routes.js';

export const PARTS = {
  commands,
  'global-options': globalOptions,
  'turn-options': turnOptions,
  'config-keys': () =>
    fieldTable(UserConfig, {
      heading: 'Key',
      without: ['$schema', ...Object.keys(NativeOptions.shape)],
      defaults: defaultSettings(),
    }),
  'native-keys': () => fieldTable(NativeOptions, { heading: 'Key' }),
  routes,
  'turn-request': () => fieldTable(TurnRequest, { without: Object.keys(TurnOptions.shape) }),
  'undo-request': () => fieldTable(UndoRequest),
  receipt: () => fieldTable(Receipt, { without: ['sentences'] }),
  change: () => fieldTable(Change),
  verdict: () => fieldTable(Verdict),
  'undo-result': () => fieldTable(UndoResult),
};

/** Each page, as it is and as the code says it should be. */
export const referencePages = () =>
  globSync(join(import.meta.dirname, '../../docs/reference/*.md')).map((file) => {
    const text = readFileSync(file, 'utf8');
    const fresh = text.replaceAll(
      /<!-- generated: ([\w-]+) -->[^]*?<!-- end -->/g,
      (_, name) => `<!-- generated: ${name} -->\n\n${PARTS[name]()}\n\n<!-- end -->`,
    );
    return { file, text, fresh };
  });

export function writeReference() {
  for (const { file, fresh } of referencePages()) writeFileSync(file, fresh);
}
