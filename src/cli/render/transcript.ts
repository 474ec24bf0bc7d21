import { PROGRESS_NOTICES } from '../../client/progress-notices.ts';
import { questionLines } from '../../client/question-values.ts';
import type { Notice, Plan, ToolCall, TurnEvent } from '../../contract/event.ts';
import { oneLine, plainText, plainTextStream } from '../../platform/terminal-text.ts';
import { clipEnd } from '../../platform/text/clip.ts';
import { changeCount } from '../../turns/report/receipt.ts';
import { err, type Output } from '../output.ts';

const PLAN_MARKS = { pending: '○', in_progress: '◐', completed: '●' };
const PASSING_NOTICES = new Set([...PROGRESS_NOTICES, 'planning']);
const MAX_TITLE = 200;
const PROGRESS_LINE_MS = 5000;

/** Shows what a turn waits for before it starts: in place on a terminal, else now and then as a line. */
export function progressPrinter() {
  const printedAt = new Map<string, number>();
  return ({ code, message }: Notice) => {
    if (err.live) return err.status(oneLine(message));
    // A log needs no line for a snapshot that is over in a moment.
    if (code === 'snapshot_progress' && !printedAt.has(code)) printedAt.set(code, performance.now());
    if (performance.now() - (printedAt.get(code) ?? -Infinity) < PROGRESS_LINE_MS) return;
    printedAt.set(code, performance.now());
    err.line(oneLine(message));
  };
}

export const postureText = (output: Output, line: string) =>
  output.paint('dim', output.wrap(oneLine(line)).join('\n'));

/** A turn's events as they happen: streamed text, and a line for each tool call. */
export class Transcript {
  readonly #output: Output;
  readonly #running = new Map<string, ToolCall>();
  readonly #finished = new Set<string>();
  readonly #knownPosture: string;
  readonly #answer = plainTextStream();
  #plan = '';
  #speaking = false;
  /** False while a command has the terminal. */
  #ownsTerminal: boolean;

  constructor(output: Output, { ownsTerminal = true, knownPosture = '' } = {}) {
    this.#knownPosture = knownPosture;
    this.#output = output;
    this.#ownsTerminal = ownsTerminal;
  }

  show({ event, data }: TurnEvent) {
    const output = this.#output;
    if (event !== 'token') output.write(this.#answer.flush());
    switch (event) {
      case 'session':
        if (!this.#ownsTerminal) return;
        if (data.posture !== this.#knownPosture) this.#line(postureText(output, data.posture));
        return this.#status();
      case 'token': {
        const text = this.#answer.push(this.#speaking ? data.text : data.text.replace(/^\s*\n/, ''));
        this.#speaking ||= text !== '';
        return output.write(text);
      }
      case 'tool':
        return this.#tool(data);
      case 'plan':
        return this.#showPlan(data);
      case 'permission':
        if (data.answer === 'pending') return output.endLine();
        if (data.answer !== 'denied' || data.by === 'user') return;
        return this.#warn(oneLine(`Refused: ${data.title}. ${data.reason ?? ''}`));
      case 'question':
        if (!data.reason) return output.endLine();
        return this.#warn(plainText(`The agent asked: ${questionLines(data).join('\n')}\n${data.reason}`));
      case 'notice':
        if (PASSING_NOTICES.has(data.code)) return output.status(oneLine(data.message));
        return this.#warn(plainText(data.message));
      case 'changes':
        if (!this.#ownsTerminal) output.leaveForeignLine();
        this.#ownsTerminal = true;
        this.#giveUpOnTools();
        return output.status(output.live ? `${changeCount(data.changes)} · checking…` : '');
      case 'done':
        this.#giveUpOnTools();
        return output.endLine();
    }
  }

  #line(text: string) {
    this.#speaking = false;
    this.#output.line(text);
  }

  #warn(text: string) {
    const lines = text.split('\n').flatMap((line) => this.#output.wrap(line, 2));
    this.#line(this.#output.paint('yellow', `! ${lines.join('\n  ')}`));
  }

  #status() {
    const call = [...this.#running.values()].at(-1);
    this.#output.status(call ? `… ${title(call)}` : '…');
  }

  #tool(call: ToolCall) {
    // An agent may use an id again in a later round.
    if (call.status === 'pending' || call.status === 'in_progress') {
      this.#finished.delete(call.id);
      this.#running.set(call.id, call);
    } else if (!this.#finished.has(call.id)) {
      this.#finished.add(call.id);
      this.#running.delete(call.id);
      const failed = call.status === 'failed' || call.ok === false;
      const mark = failed ? this.#output.paint('red', '✗') : this.#output.paint('green', '✓');
      this.#line(`${mark} ${this.#output.paint('dim', title(call))}`);
    }
    this.#status();
  }

  #giveUpOnTools() {
    for (const call of this.#running.values())
      this.#line(this.#output.paint('dim', `? ${title(call)} (no result)`));
    this.#running.clear();
  }

  #showPlan({ entries }: Plan) {
    const plan = entries.map(({ status, content }) => `${PLAN_MARKS[status]} ${oneLine(content)}`).join('\n');
    if (plan && plan !== this.#plan) this.#line(this.#output.paint('cyan', plan));
    this.#plan = plan;
  }
}

const title = ({ title, name }: ToolCall) => oneLine(clipEnd(title || name, MAX_TITLE));
