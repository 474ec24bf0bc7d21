import type { NewOperation } from '../../store/operations.ts';

const KINDS = ['work', 'checks', 'late'] as const;

/** The kinds of operation that logged writers make. */
export type Writer = (typeof KINDS)[number];

/** How a journal names a writer. Each tool call is one of its own, so that its changes become their own operation. */
export const writerNumber = (kind: Writer, call = 0) => KINDS.indexOf(kind) + KINDS.length * call;

export const operationOf = (writer: number): Pick<NewOperation, 'kind' | 'call'> => ({
  kind: KINDS[writer % KINDS.length]!,
  call: Math.floor(writer / KINDS.length) || undefined,
});
