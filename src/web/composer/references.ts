// What a draft refers to in the workspace. The composer shows the result, and sending reads it afresh.
import { api } from '../state/api.ts';
import { useConversation } from '../state/conversation.ts';
import type { LineComment, Writing } from '../state/drafts.ts';
import { useLoaded } from '../state/loaded.ts';

/** A whole path after an `@` counts as if it had been picked from the list. */
export async function withTypedFiles(
  place: { workspace: string; task?: string },
  writing: Writing,
): Promise<Writing> {
  const text = writing.text.match(/@.*/g)?.join('\n');
  return text
    ? { ...writing, files: [...writing.files, ...(await api.mentions({ ...place, text }))] }
    : writing;
}

/** A conversation's diff follows the files, so the comment's lines may have moved within it. Of equal ones, the nearest. */
async function rangeInDiff(
  { session, anchor = [], path, start, end }: LineComment,
  side: 'before' | 'after',
) {
  if (!session) return { start, end };
  const lines = (await (await api.fileSide({ session }, path, side))?.text())?.split('\n') ?? [];
  const [shift] = [...lines.keys()]
    .filter((at) => anchor.every((line, offset) => lines[at + offset] === line))
    .map((at) => at + 1 - start)
    .sort((a, b) => Math.abs(a) - Math.abs(b));
  return shift === undefined ? null : { start: start + shift, end: end + shift };
}

/** A comment is made on a diff, but the agent reads the file as it is now. */
async function placed(comment: LineComment): Promise<LineComment> {
  const { turnId, session, path, start, end } = comment;
  const side = comment.side === 'deletions' ? 'before' : 'after';
  const now = await rangeInDiff(comment, side)
    .then((range) =>
      range
        ? api.linesNow(session ? { session } : turnId, { path, side, ...range })
        : { start, end, changed: true },
    )
    // A turn that has expired since must not keep the message from being sent.
    .catch(() => undefined);
  if (now === undefined || (side === 'before' && now?.changed !== false)) return comment;
  if (!now) return { ...comment, standing: 'gone' };
  return { ...comment, start: now.start, end: now.end, standing: now.changed ? 'changed' : 'current' };
}

export const withCommentsPlaced = async (writing: Writing): Promise<Writing> => ({
  ...writing,
  comments: await Promise.all(writing.comments.map(placed)),
});

export function usePlaced(comment: LineComment) {
  const conversation = useConversation(({ detail }) => detail);
  return useLoaded(comment.id, () => placed(comment), conversation).value ?? comment;
}
