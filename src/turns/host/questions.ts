import { takesValue, valueOf } from '../../client/question-values.ts';
import type { Question, QuestionValues } from '../../contract/question.ts';
import type { QuestionRequest } from '../../executors/executor.ts';
import { notFound, usageError } from '../../platform/errors.ts';
import { sentence } from '../../platform/sentence.ts';
import type { Store } from '../../store/store.ts';
import type { TurnRow } from '../../store/turns.ts';
import type { TurnRecord } from '../record.ts';
import type { ToolClock } from '../inference/tool-call-times.ts';
import { clip } from './clip-tool-call.ts';

/** Of a question as JSON. Its options cannot be cut, since an answer must match one. */
const MAX_CHARACTERS = 64 * 1024;

type Ending = Pick<Question, 'values' | 'reason'>;

/** Puts an executor's questions to the user, or declines them, and records each. */
export class Questions {
  readonly #record: TurnRecord;
  readonly #clock: ToolClock;
  readonly #someoneAnswers: boolean;
  readonly #waiting = new Map<string, (ending: Ending) => void>();
  #open = true;

  constructor(record: TurnRecord, clock: ToolClock, someoneAnswers: boolean) {
    this.#record = record;
    this.#clock = clock;
    this.#someoneAnswers = someoneAnswers;
  }

  async ask({ message, fields, refusal, withdrawn }: QuestionRequest): Promise<Question> {
    const record = this.#record;
    const asked = (record.receipt.questions ??= []);
    const tooLong = JSON.stringify([message, fields]).length > MAX_CHARACTERS;
    const question: Question = {
      id: String(asked.length + 1),
      message: clip(message),
      fields: tooLong ? [] : fields,
      status: 'pending',
      values: null,
      reason: null,
    };
    asked.push(question);
    const show = () => {
      record.emit({ event: 'question', data: { ...question } });
      record.unsaved = true;
      return question;
    };
    const end = (ending: Ending) => {
      Object.assign(question, ending, { status: ending.values ? 'answered' : 'declined' });
      return show();
    };

    const reason = tooLong ? 'It is too long to show.' : (refusal ?? this.#whyNotAsked());
    if (reason) return end({ values: null, reason });
    const resumeClock = this.#clock.pause();
    show();
    const stopWaiting = record.waitForUser();
    return new Promise((resolve) => {
      this.#waiting.set(question.id, (ending) => {
        this.#waiting.delete(question.id);
        resumeClock();
        resolve(end(ending));
        stopWaiting();
      });
      withdrawn?.addEventListener('abort', () =>
        this.#waiting.get(question.id)?.({ values: null, reason: 'The agent withdrew it.' }),
      );
    });
  }

  #whyNotAsked() {
    if (!this.#open) return 'The turn has ended.';
    return this.#someoneAnswers ? undefined : 'Nobody was there to answer it.';
  }

  reply(id: string, values: QuestionValues | null) {
    this.#waiting.get(id)?.({ values, reason: null });
  }

  /** Between `close` and `open` nobody is asked. */
  close() {
    this.#open = false;
    for (const settle of this.#waiting.values()) settle({ values: null, reason: 'The turn ended first.' });
  }

  open() {
    this.#open = true;
  }
}

/** Sends an answer to the process that runs the turn, if it fits the question. null declines. */
export function replyToQuestion(store: Store, turn: TurnRow, id: string, values: QuestionValues | null) {
  const question = store.events.request(turn.seq, 'question', id);
  if (question?.status !== 'pending' || turn.phase === 'done')
    throw notFound(
      'no_pending_question',
      sentence`No request "${id}" is waiting in that turn.`,
      "It may be answered already: see the turn's events.",
    );
  const { fields } = question;
  const unfit =
    values &&
    (Object.keys(values).find((name) => !fields.some((field) => field.name === name)) ??
      fields.find((field) => !takesValue(field, valueOf(values, field)))?.name);
  if (typeof unfit === 'string')
    throw usageError(
      'bad_answer',
      sentence`The answer does not fit the question at "${unfit}".`,
      'Give each required field a value of its type, within its options and limits, and name no other field.',
    );
  store.turns.signal(turn.seq, { type: 'reply', question: id, values });
}
