import { Trash2 } from 'lucide-react';
import { useEffect, useRef } from 'react';
import { focusComposer } from '../composer/composer.tsx';
import { usePlaced } from '../composer/references.ts';
import { t } from '../i18n/language.ts';
import { editDraft, type LineComment, readDraft } from '../state/drafts.ts';
import { Button } from '../ui/button.tsx';
import { isComposing } from '../ui/option-list.tsx';

export const lineRange = (start: number, end: number) =>
  end > start ? t('review.lines', { start, end }) : t('review.line', { start });

/** What is typed goes straight into the draft, so there is nothing to save. */
export function CommentBox({ draftKey, comment }: { draftKey: string; comment: LineComment }) {
  const field = useRef<HTMLTextAreaElement>(null);
  const { start, end } = usePlaced(comment);
  useEffect(() => {
    // The diff viewer gives the box its place a frame after it is drawn.
    const frame = requestAnimationFrame(() => field.current?.value === '' && field.current.focus());
    return () => cancelAnimationFrame(frame);
  }, []);
  const replace = (...next: LineComment[]) =>
    editDraft(draftKey, {
      comments: readDraft(draftKey).comments.flatMap((other) => (other.id === comment.id ? next : other)),
    });
  return (
    <div className="m-2 max-w-xl rounded-lg border border-edge bg-card font-sans text-sm whitespace-normal text-ink shadow-card focus-within:border-accent">
      <div className="caption flex items-center justify-between pt-0.5 pr-0.5 pl-2.5">
        {start === comment.start
          ? lineRange(start, end)
          : end > start
            ? t('review.linesNow', { start, end })
            : t('review.lineNow', { start })}
        <Button look="quiet" icon={Trash2} label={t('common.remove')} onClick={() => replace()} />
      </div>
      <textarea
        ref={field}
        aria-label={t('review.comment')}
        placeholder={t('review.commentHint')}
        className="block field-sizing-content min-h-8 w-full resize-none px-2.5 pb-2 outline-none"
        value={comment.text}
        onChange={({ target }) => replace({ ...comment, text: target.value })}
        onBlur={() => comment.text.trim() || !document.hasFocus() || replace()}
        onKeyDown={(event) => {
          if (isComposing(event) || (event.key !== 'Escape' && (event.key !== 'Enter' || event.shiftKey)))
            return;
          event.preventDefault();
          event.currentTarget.blur();
          if (event.key === 'Enter') focusComposer();
        }}
      />
    </div>
  );
}
