// A turn's side of the network filter: it lists the hosts on the receipt, and asks about those that are not allowed.
import { isatty } from 'node:tty';
import { patternFor } from '../../contract/host-pattern.ts';
import { errorMessage } from '../../platform/errors.ts';
import { sentence } from '../../platform/sentence.ts';
import { devServers } from '../../sandbox/network/dev-servers.ts';
import type { ShownPort } from '../../sandbox/network/host-ports.ts';
import { type NetworkWatcher, watchers } from '../../sandbox/network/watchers.ts';
import type { Host } from './host.ts';
import type { TurnPlan } from '../plan.ts';
import type { TurnRecord } from '../record.ts';

/** Nobody may be looking while a program has the terminal, or checks run after the turn. Most clients wait this long. */
const BRIEF_HOLD_MS = 30_000;
/** Bounds for a child that tries hosts without end. */
const MAX_HOSTS = 1000;
const MAX_QUESTIONS = 20;
export class TurnNetwork implements NetworkWatcher {
  readonly #plan: TurnPlan;
  /** An executor may start before its turn is on record. null if it never will be. */
  readonly #turn = Promise.withResolvers<{ record: TurnRecord; host: Host } | null>();
  readonly #answers = new Map<string, Promise<boolean>>();
  #isClosed = false;

  constructor(plan: TurnPlan) {
    this.#plan = plan;
    if (plan.policy.filter) watchers.set(plan.policy.filter.watcher, this);
  }

  attach(record: TurnRecord, host: Host) {
    watchers.set(record.row.id, this);
    this.#turn.resolve({ record, host });
  }

  /** The checks may go on beside the conversation's next turn. */
  releaseExecutor() {
    const { watcher = '' } = this.#plan.policy.filter ?? {};
    if (watchers.get(watcher) === this) watchers.delete(watcher);
  }

  close() {
    this.#isClosed = true;
    this.#turn.resolve(null);
    for (const [name, watcher] of watchers) if (watcher === this) watchers.delete(name);
  }

  #withTurn(work: (record: TurnRecord, host: Host) => void) {
    void this.#turn.promise.then((turn) => turn && !this.#isClosed && work(turn.record, turn.host));
  }

  note(name: string, port: number, allowed: boolean, isWanted: boolean) {
    this.#withTurn((record, host) => {
      const hosts = (record.receipt.network ??= []);
      const isListed = hosts.some(
        (each) => each.host === name && each.port === port && each.allowed === allowed,
      );
      if (isListed || hosts.length >= MAX_HOSTS) return;
      hosts.push({ host: name, port, allowed });
      record.unsaved = true;
      const pattern = patternFor(name, port);
      const allow = `--allow-host ${pattern.includes('[') ? `'${pattern}'` : pattern}`;
      if (allowed) record.receipt.blocked = record.receipt.blocked.filter((entry) => entry.allow !== allow);
      else if (isWanted)
        host.addBlocked([{ reason: sentence`A connection to ${pattern} was refused.`, allow }]);
    });
  }

  failed(cause: unknown) {
    const message = sentence`The network filter could not start, so a program has no network (${errorMessage(cause)}). To run without the filter: --network open`;
    this.#withTurn((record) => record.notice('network_failed', message));
  }

  shown(shown: ShownPort) {
    const [server] = devServers([shown]);
    if (!server || shown.port === shown.hostPort) return;
    const message = sentence`The server on port ${server.port} in the sandbox is at ${server.url}`;
    this.#withTurn((record) => record.notice('port_shown', message));
  }

  ask(name: string, port: number, withdrawn: AbortSignal) {
    const pattern = patternFor(name, port);
    if (!this.#answers.has(pattern) && this.#answers.size < MAX_QUESTIONS)
      this.#answers.set(pattern, this.#ask(pattern, withdrawn));
    return this.#answers.get(pattern) ?? Promise.resolve(false);
  }

  async #ask(pattern: string, withdrawn: AbortSignal): Promise<boolean> {
    const { interactive, executor, settings, policy } = this.#plan;
    const hasTerminal = !['acp', 'native'].includes(executor.guarantees.kind) && isatty(0);
    if (settings.permissions === 'deny' || (!interactive && !hasTerminal)) return false;
    const elsewhere = hasTerminal ? await import('./desktop-prompt.ts') : undefined;
    if (elsewhere && !elsewhere.canAskElsewhere()) return false;
    const turn = await this.#turn.promise;
    if (!turn || this.#isClosed || withdrawn.aborted) return false;

    const { permissions } = turn.host;
    const { id, answer } = permissions.askForHost(pattern, withdrawn);
    const isBrief = elsewhere || turn.record.receipt.verdict.state === 'pending';
    const timer = isBrief ? setTimeout(() => permissions.giveUp(id), BRIEF_HOLD_MS) : undefined;
    const dismiss = elsewhere?.askOnDesktop(pattern, (allow) => permissions.answer(id, allow));
    const allowed = (await answer).answer === 'allowed';
    clearTimeout(timer);
    dismiss?.();
    if (allowed && !withdrawn.aborted) {
      const { rememberAllowances } = await import('../../platform/config/remember.ts');
      // The answer holds for this turn even where it cannot be kept.
      await rememberAllowances(policy.filter!.workspace, { allow_host: [pattern] }).catch(() => {});
    }
    return allowed;
  }
}
