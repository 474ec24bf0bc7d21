import { spawn } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import which from 'which';
import { chimeraFolders } from '../platform/paths.ts';

/** A browser that cannot open a window exits well within this. */
const START_MS = 3000;

function chromiumFamily(): string[] {
  if (process.platform === 'darwin') {
    const names = ['Google Chrome', 'Chromium', 'Brave Browser', 'Microsoft Edge', 'Vivaldi'];
    return names.map((name) => `/Applications/${name}.app/Contents/MacOS/${name}`);
  }
  if (process.platform === 'win32') {
    const { PROGRAMFILES, LOCALAPPDATA, 'PROGRAMFILES(X86)': older } = process.env;
    const roots = [PROGRAMFILES, older, LOCALAPPDATA].filter((root) => root !== undefined);
    return [
      'Google/Chrome/Application/chrome.exe',
      'BraveSoftware/Brave-Browser/Application/brave.exe',
      'Microsoft/Edge/Application/msedge.exe',
    ].flatMap((program) => roots.map((root) => join(root, program)));
  }
  return [
    'chromium',
    'chromium-browser',
    'google-chrome',
    'google-chrome-stable',
    'brave-browser',
    'microsoft-edge',
    'vivaldi',
  ];
}

function openAppWindow(url: string): Promise<boolean> | false {
  const browser = chromiumFamily()
    .map((name) => which.sync(name, { nothrow: true }))
    .find(Boolean);
  if (!browser) return false;
  // A profile of its own: no extension sees the token there, and the sandbox hides it from agents.
  const profile = join(chimeraFolders().state, 'window');
  mkdirSync(profile, { recursive: true, mode: 0o700 });
  const args = [
    `--app=${url}`,
    `--user-data-dir=${profile}`,
    '--no-first-run',
    '--no-default-browser-check',
    '--disable-background-networking',
    '--disable-component-update',
    // Chromium does not start as root without it.
    ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
  ];
  // Detached, so that the window and its draft outlive a restart of the server.
  const child = spawn(browser, args, { detached: true, stdio: 'ignore' });
  child.unref();
  return new Promise((resolve) => {
    setTimeout(resolve, START_MS, true);
    child.on('error', () => resolve(false)).on('exit', (code) => resolve(code === 0));
  });
}

/** Opens the screen in a window of its own where there is a Chromium-family browser, else in the default one. The link is printed anyway. */
export async function openScreen(url: string) {
  if (await openAppWindow(url)) return;
  const { default: open } = await import('open');
  const opener = await open(url).catch(() => null);
  opener?.on('error', () => {});
}
