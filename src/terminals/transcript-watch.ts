import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { isInside } from '../platform/paths.ts';
import { ifPresent, realPath, statIfPresent } from '../platform/real-path.ts';
import { type AgentUi, type Ending, fieldsOf } from './agents/agent-ui.ts';

const POLL_MS = 200;
/** An entry that tells of an end is short, and among the last. */
const TAIL_BYTES = 64 * 1024;

/** Follows the agent's transcript from now on, for an end that fires no hook. */
export class TranscriptWatch {
  readonly #transcripts: NonNullable<AgentUi['transcripts']>;
  readonly #path: string;
  readonly #timer: NodeJS.Timeout;
  #offset: number;

  constructor(
    transcripts: NonNullable<AgentUi['transcripts']>,
    path: string,
    onEnd: (ending: Ending) => void,
  ) {
    this.#transcripts = transcripts;
    this.#path = path;
    this.#offset = statIfPresent(path)?.size ?? 0;
    this.#timer = setInterval(() => {
      const ending = this.look();
      if (ending) onEnd(ending);
    }, POLL_MS).unref();
  }

  look(): Ending | undefined {
    for (const line of ifPresent(() => this.#newLines()) ?? []) {
      const ending = this.#transcripts.ending(fieldsOf(ifPresent(() => JSON.parse(line))));
      if (ending) return ending;
    }
    return undefined;
  }

  stop() {
    clearInterval(this.#timer);
  }

  #newLines() {
    // A hook named the path, so it could be that of any file.
    const [real, folder] = [realPath(this.#path), realPath(this.#transcripts.folder())];
    if (!real || !folder || !isInside(folder, real)) return [];
    const file = openSync(real, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const { size } = fstatSync(file);
      const from = Math.max(Math.min(this.#offset, size), size - TAIL_BYTES);
      const bytes = Buffer.alloc(size - from);
      const whole = bytes.subarray(0, readSync(file, bytes, { position: from })).lastIndexOf('\n') + 1;
      this.#offset = from + whole;
      return bytes.toString('utf8', 0, whole).split('\n');
    } finally {
      closeSync(file);
    }
  }
}
