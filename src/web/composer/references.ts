// What a draft refers to in the workspace. The composer shows the result, and sending reads it afresh.
import { api } from '../state/api.ts';
import type { LineComment, Writing } from '../state/drafts.ts';
import { useLoaded } from '../state/loaded.ts';

/** A whole path after an `@` counts as if it had been picked from the list. */
export async function withTypedFiles(workspace: string, writing: Writing): Promise<Writing> {
  const text = writing.text.match(/@.*/g)?.join('\n');
  return text
    ? { ...writing, files: [...writing.files, ...(await api.mentions({ workspace, text }))] }
    : writing;
}

/** A comment is made on a turn's diff, but the agent reads the file as it is now. */
async function placed(comment: LineComment): Promise<LineComment> {
  const { turnId, path, start, end } = comment;
  const side = comment.side === 'deletions' ? 'before' : 'after';
  // A turn that has expired since must not keep the message from being sent.
  const now = await api.linesNow(turnId, { path, side, start, end }).catch(() => undefined);
  if (now === undefined || (side === 'before' && now?.changed !== false)) return comment;
  if (!now) return { ...comment, standing: 'gone' };
  return { ...comment, start: now.start, end: now.end, standing: now.changed ? 'changed' : 'current' };
}

export const withCommentsPlaced = async (writing: Writing): Promise<Writing> => ({
  ...writing,
  comments: await Promise.all(writing.comments.map(placed)),
});

export const usePlaced = (comment: LineComment) =>
  useLoaded(comment.id, () => placed(comment)).value ?? comment;
