import { createStore, del, entries, get, set } from 'idb-keyval';
import { draftImages, giveBack, type Writing } from './drafts.ts';
import { dropImagesOtherThan } from './images.ts';

/** By draft: messages that have left it and are not a turn yet. */
type Unsent = [draftKey: string, writings: Writing[]][];

// A browser writes IndexedDB to the disk at once, and `localStorage` up to a minute later.
const stored = createStore('chimera.unsent.v1', 'windows');
const thisWindow = `chimera.window.${Math.random()}`;

// The browser frees the lock however the window ends. Locks exist only on loopback and over HTTPS.
const alive = new Promise((held) =>
  navigator.locks?.request(thisWindow, () => new Promise(() => held(true))),
);

let unsent: Unsent = [];
let everStored = false;

export function keepUnsent(now: Unsent) {
  if (unsent.length + now.length === 0) return;
  unsent = now;
  alive
    .then(() => {
      everStored = true;
      return now.length > 0 ? set(thisWindow, now, stored) : del(thisWindow, stored);
    })
    // Without storage they can still be sent.
    .catch(() => {});
}

const returnToDrafts = (messages: Unsent = []) => messages.forEach((entry) => giveBack(...entry));

/** A closing page cannot wait for IndexedDB, so it leaves word that its record there is out of date. */
export function returnUnsent() {
  returnToDrafts(unsent);
  unsent = [];
  if (everStored) localStorage.setItem(thisWindow, 'closed');
}

/** Puts what a window that was killed had not sent back into the drafts, now or whenever one is. */
export async function recoverUnsent() {
  const records = await entries<string, Unsent>(stored);
  const closed = Object.keys(localStorage).filter((key) => key.startsWith('chimera.window.'));
  for (const window of new Set([...records.map(([name]) => name), ...closed]))
    void navigator.locks.request(window, async () => {
      const messages = await get<Unsent>(window, stored);
      if (!localStorage.getItem(window)) returnToDrafts(messages);
      await del(window, stored);
      localStorage.removeItem(window);
    });
  const writings = records.flatMap(([, messages]) => messages.flatMap(([, each]) => each));
  await dropImagesOtherThan([...writings.flatMap(({ images }) => images), ...draftImages()]);
}
