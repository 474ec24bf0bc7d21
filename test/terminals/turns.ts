import { expect, vi } from 'vitest';
import { createApp } from '../../src/runtime/app.ts';

/** Reads a workspace's history from this process, as another terminal would. */
export function turnsIn(workspace, home = process.env.CHIMERA_HOME) {
  vi.stubEnv('CHIMERA_HOME', home);
  const app = createApp({ workspace });
  const all = async () =>
    (await app.sessions({ workspace }))
      .flatMap(({ id }) => app.storedReceipts(id))
      .sort((a, b) => a.started_at.localeCompare(b.started_at));
  const events = async ({ turn_id }) => (await Array.fromAsync(app.events(turn_id))).flat();
  return {
    app,
    all,
    /** The receipt of the turn with this message, once it has its verdict. */
    async ended(message) {
      await expect
        .poll(async () => (await all()).map((turn) => turn.message), { interval: 100 })
        .toContain(message);
      return (await events((await all()).findLast((turn) => turn.message === message))).at(-1).data;
    },
    notices: async (turn) =>
      (await events(turn)).flatMap(({ event, data }) => (event === 'notice' ? data.message : [])),
    async [Symbol.asyncDispose]() {
      await app.close();
      vi.unstubAllEnvs();
    },
  };
}
