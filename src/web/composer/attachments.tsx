import { FileText, MessageSquareText, X } from 'lucide-react';
import { t } from '../i18n/language.ts';
import { editDraft, type LineComment, type Writing } from '../state/drafts.ts';
import { readImage } from '../state/images.ts';
import { useLoaded } from '../state/loaded.ts';
import { showReview } from '../state/route.ts';
import { BlobImage } from '../ui/blob-image.tsx';
import { Button } from '../ui/button.tsx';
import { FilePath } from '../ui/badges.tsx';
import { commentPlace, composeMessage } from './message.ts';
import { usePlaced, withTypedFiles } from './references.ts';

function Thumbnail({ id }: { id: string }) {
  const { value: blob } = useLoaded(id, () => readImage(id));
  const look = 'block size-14 rounded-md border object-cover';
  return blob ? (
    <BlobImage blob={blob} alt={t('composer.image')} className={look} />
  ) : (
    <span className={look} />
  );
}

export const FileChip = ({ path }: { path: string }) => (
  <span className="flex h-7 max-w-full items-center gap-1.5 rounded-md bg-wash px-2">
    <FileText aria-label={t('composer.file')} className="text-soft" />
    <FilePath path={path} />
  </span>
);

const CommentPlace = ({ comment }: { comment: LineComment }) => (
  <code className="max-w-48 shrink-0 truncate">{commentPlace(usePlaced(comment))}</code>
);

interface Props {
  workspace: string;
  task?: string;
  draftKey: string;
  draft: Writing;
}

/** The images, files and line comments that will go with the message. */
export function Attachments({ workspace, task, draftKey, draft }: Props) {
  const { images, comments } = draft;
  const typed =
    useLoaded(draft.text.match(/@.*/g), () => withTypedFiles({ workspace, task }, draft)).value?.files ?? [];
  const files = composeMessage({ ...draft, files: [...draft.files, ...typed] }).attachments.flatMap((file) =>
    file.type === 'file' ? file.path : [],
  );
  const written = comments.filter(({ text }) => text.trim());
  if (images.length + files.length + written.length === 0) return null;
  return (
    <div className="flex max-h-[min(9rem,12vh)] flex-wrap items-end gap-1.5 overflow-y-auto px-2.5 pt-2.5">
      {images.map((id, index) => (
        <span key={id} className="relative">
          <Thumbnail id={id} />
          <Button
            icon={X}
            label={t('common.remove')}
            className="absolute -top-1.5 -right-1.5 size-5! rounded-full! hover:bg-card!"
            onClick={() => editDraft(draftKey, { images: images.toSpliced(index, 1) })}
          />
        </span>
      ))}
      {files.map((path) => (
        <FileChip key={path} path={path} />
      ))}
      {written.map((comment) => (
        <span key={comment.id} className="flex max-w-full items-center rounded-md bg-wash">
          <button
            type="button"
            className="flex min-w-0 items-center gap-1.5 pl-2 text-xs"
            onClick={() =>
              showReview({ turnId: comment.turnId, path: comment.path, whole: !!comment.session })
            }
          >
            <MessageSquareText className="text-accent" />
            <CommentPlace comment={comment} />
            <span className="max-w-48 truncate text-soft">{comment.text}</span>
          </button>
          <Button
            look="quiet"
            icon={X}
            label={t('common.remove')}
            onClick={() => editDraft(draftKey, { comments: comments.filter((other) => other !== comment) })}
          />
        </span>
      ))}
    </div>
  );
}
