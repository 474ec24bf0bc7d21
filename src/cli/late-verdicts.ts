import type { Receipt } from '../contract/receipt.ts';
import { toChimeraError } from '../platform/errors.ts';
import { blockedSection, shortId, subjectOf, verdictSections } from '../turns/report/receipt.ts';
import { err, type Output } from './output.ts';
import { abovePrompt } from './prompt.ts';
import { printError } from './render/error.ts';
import { BRIEF } from './render/receipt.ts';
import { printHeading, printSections } from './render/sections.ts';

const NAMED_CHARACTERS = 50;

/** The verdicts that a conversation has gone on without. Each is printed when it arrives. */
export class LateVerdicts {
  readonly #output: Output;
  readonly #awaited = new Map<Promise<unknown>, () => void>();
  /** Set while the user is being asked something, which nothing may come between. */
  #held: (() => void)[] | null = null;

  constructor(output: Output) {
    this.#output = output;
  }

  add(receipt: Promise<Receipt>, stop: () => void) {
    const printed: Promise<unknown> = receipt
      .then(
        (final) => this.#show(() => this.#print(final)),
        (cause: unknown) => this.#show(() => printError(err, toChimeraError(cause))),
      )
      .finally(() => this.#awaited.delete(printed));
    this.#awaited.set(printed, stop);
  }

  hold(isAsking: boolean) {
    if (isAsking) return void (this.#held ??= []);
    for (const print of this.#held ?? []) print();
    this.#held = null;
  }

  /** Waits for those that are left. `signal` stops their checks. */
  async finish(signal: AbortSignal) {
    this.hold(false);
    if (this.#awaited.size === 0) return;
    err.line(err.paint('dim', 'Waiting for the checks. Ctrl-C stops them.'));
    const stopAll = () => this.#awaited.forEach((stop) => stop());
    if (signal.aborted) stopAll();
    signal.addEventListener('abort', stopAll);
    await Promise.all(this.#awaited.keys());
  }

  #show(print: () => void) {
    if (this.#held) this.#held.push(print);
    else abovePrompt(print);
  }

  #print(receipt: Receipt) {
    const output = this.#output;
    output.endLine();
    printHeading(output, `Checks of ${shortId(receipt.turn_id)}`, subjectOf(receipt, NAMED_CHARACTERS));
    printSections(output, [...verdictSections(receipt.verdict, receipt), ...blockedSection(receipt)], BRIEF);
    if (receipt.verdict.outdated_tests)
      output.line(output.paint('dim', `/accept ${shortId(receipt.turn_id)}`));
    output.line();
  }
}
