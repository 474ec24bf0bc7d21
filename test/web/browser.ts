import { chromium } from '@playwright/test';
import which from 'which';

/** The system's Chromium, which can resolve no name: a page has only loopback to talk to. */
const settings = async () => ({
  executablePath: await which('chromium'),
  args: ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
});

export const launchBrowser = async () => chromium.launch(await settings());

/** A browser whose storage is on the disk. */
export const launchProfile = async (folder: string) =>
  chromium.launchPersistentContext(folder, { ...(await settings()), locale: 'en-US' });
