import { chromium } from '@playwright/test';
import which from 'which';

/** The system's Chromium, which can resolve no name but localhost: a page has only loopback to talk to. */
const settings = async (program: string) => ({
  executablePath: await which(program),
  args: [
    '--disable-gpu',
    '--disable-quic',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
  ],
});

/** The headless build takes a fifth less time. */
export const launchBrowser = async () => chromium.launch(await settings('chromium-headless-shell'));

/** A browser whose storage is on the disk. */
export const launchProfile = async (folder: string) =>
  chromium.launchPersistentContext(folder, { ...(await settings('chromium')), locale: 'en-US' });
