// `srt`, from Anthropic's sandbox runtime: the rival for the sandbox and its network filter.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { installSystemPackages, RUNNERS } from '../scripts/steps.js';

const VERSION = '0.0.84';

/** Gives the program's path. */
export function installSrt(): string {
  installSystemPackages({ socat: 'command -v socat', ripgrep: 'command -v rg' });
  const installed = join(RUNNERS, `../srt-${VERSION}`);
  const srt = join(installed, 'node_modules/.bin/srt');
  const name = `@anthropic-ai/sandbox-runtime@${VERSION}`;
  if (!existsSync(srt)) execFileSync('npm', ['install', '--ignore-scripts', '--prefix', installed, name]);
  return srt;
}
