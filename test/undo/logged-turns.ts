import { randomUUID } from 'node:crypto';
import { afterAll } from 'vitest';
import { reverseTurns } from '../../src/apply/undo.ts';
import { enterCheckout, snapshotsOf } from '../../src/checkouts/checkout.ts';
import { Store } from '../../src/store/store.ts';
import { NO_CHANGES } from '../../src/store/turns.ts';

export const store = new Store();
afterAll(() => store.close());

/** Puts a turn with these operations in the log, with no executor or checks. Its receipt lists `paths`. */
export function logTurn(root, operations, paths = []) {
  const checkout = enterCheckout(store, root);
  const changes = paths.map((path) => ({ path, by: 'executor' }));
  const id = randomUUID();
  const receipt = {
    turn_id: id,
    session_id: id,
    revert_token: id,
    message: '',
    answer: '',
    ...NO_CHANGES,
    changes,
  };
  snapshotsOf(checkout).pin(
    id,
    operations.flatMap(({ before, after }) => [before, after]),
  );
  const policy = { workspace: root, cwd: root, agent: null, allow: { pass_env: [] } };
  const state = { before: operations[0].before, limits: {}, policy };
  return store.transaction(() => {
    store.sessions.enter(checkout.id, { id, title: '', provider: 'command', provider_command: null });
    const { seq } = store.turns.insert(checkout.id, receipt, state);
    for (const operation of operations)
      store.operations.append(checkout.id, seq, { kind: 'work', ...operation });
    store.turns.finish(seq, { error: null, verdict: { state: 'none' } });
    return { id, seq, operations: store.operations.ofTurn(seq), mentioned: [] };
  });
}

export const reverse = async (direction, root, turns, request = {}) =>
  (await reverseTurns(store, enterCheckout(store, root), direction, turns, request)).result;
