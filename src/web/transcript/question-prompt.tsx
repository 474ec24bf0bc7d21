import { ArrowDown, MessageCircleQuestion } from 'lucide-react';
import { useEffect, useId, useRef, useState } from 'react';
import type { Question, QuestionField, QuestionValues } from '../../client/index.ts';
import { answerTexts, questionLines, takesValue, valueOf } from '../../client/question-values.ts';
import { t } from '../i18n/language.ts';
import { say } from '../i18n/server/say.ts';
import { api } from '../state/api.ts';
import { useTimelines } from '../state/conversation.ts';
import { editDraft, readDraft, useDraft } from '../state/drafts.ts';
import { Button } from '../ui/button.tsx';
import { TextBox } from '../ui/text-box.tsx';
import { reportFailure } from '../ui/toast.tsx';
import { EMPTY_TIMELINE, pendingQuestions } from './timeline.ts';

type Value = QuestionValues[string] | undefined;

interface FieldProps {
  field: QuestionField;
  value: Value;
  onChange(value: Value): void;
}

const labelOf = ({ title, description }: QuestionField) => title ?? description ?? t('question.yourAnswer');

function Options({ field, value, onChange }: FieldProps) {
  const group = useId();
  const several = field.type === 'choices';
  const options: { value: string | boolean; label: string; description?: string | null }[] =
    field.type === 'boolean'
      ? [true, false].map((yes) => ({ value: yes, label: t(yes ? 'question.yes' : 'question.no') }))
      : field.options;
  const chosen = [value ?? []].flat();
  function toggle(option: string | boolean) {
    const others = chosen.filter((each) => each !== option);
    const next = others.length < chosen.length ? others : [...others, option];
    onChange(next.length > 0 ? next.map(String) : undefined);
  }
  return options.map((option, index) => (
    <label
      key={index}
      className="flex items-baseline gap-2 rounded-md px-1 py-0.5 wrap-anywhere hover:bg-wash"
    >
      <input
        type={several ? 'checkbox' : 'radio'}
        name={group}
        className="translate-y-0.5 accent-accent"
        checked={chosen.includes(option.value)}
        onChange={() => (several ? toggle(option.value) : onChange(option.value))}
        // A choice that is not required can be taken back, to leave only a written answer.
        onClick={() => !several && !field.required && value === option.value && onChange(undefined)}
      />
      <span>
        {option.label} {option.description && <span className="ml-1 text-soft">{option.description}</span>}
      </span>
    </label>
  ));
}

function Field(props: FieldProps) {
  const { field, value, onChange } = props;
  const { type, title, description, min, max } = field;
  const invalid = value !== undefined && !takesValue(field, value);
  const entry = { 'aria-label': labelOf(field), 'aria-invalid': invalid, className: 'field' };
  const limits = [min !== null && t('question.min', { min }), max !== null && t('question.max', { max })];
  const note = [description, ...limits].filter(Boolean).join(' · ');
  return (
    <fieldset className="min-w-0">
      {(title || note) && (
        <legend className="mb-0.5 wrap-anywhere whitespace-pre-wrap">
          <span className="mr-1 font-medium empty:hidden">{title}</span>{' '}
          <span className="text-soft">{note}</span>
        </legend>
      )}
      {type === 'text' ? (
        <TextBox
          {...entry}
          placeholder={title ? undefined : t('question.yourAnswer')}
          value={String(value ?? '')}
          onChange={({ target }) => onChange(target.value || undefined)}
        />
      ) : type === 'number' || type === 'integer' ? (
        <input
          type="number"
          step="any"
          {...entry}
          value={typeof value === 'number' ? value : ''}
          onChange={({ target }) => onChange(target.value ? target.valueAsNumber : undefined)}
        />
      ) : (
        <Options {...props} />
      )}
    </fieldset>
  );
}

/** Whether the last child of a scrolling element is out of sight. A scroll bar may not show. */
function useMoreBelow() {
  const scroller = useRef<HTMLDivElement>(null);
  const [more, setMore] = useState(false);
  useEffect(() => {
    const root = scroller.current!;
    const observer = new IntersectionObserver((seen) => setMore(!seen.at(-1)!.isIntersecting), {
      root,
      rootMargin: '0px 0px 12px',
    });
    observer.observe(root.lastElementChild!);
    return () => observer.disconnect();
  }, []);
  const showMore = () => scroller.current!.scrollBy({ top: scroller.current!.clientHeight * 0.8 });
  return { scroller, more, showMore };
}

interface Props {
  turnId: string;
  draftKey: string;
}

function QuestionForm({ turnId, draftKey, question }: Props & { question: Question }) {
  const { id, message, fields } = question;
  const to = `${turnId} ${id}`;
  const { answer } = useDraft(draftKey);
  const values: QuestionValues =
    answer?.to === to
      ? answer.values
      : Object.fromEntries(
          fields.flatMap((field) => (field.default === null ? [] : [[field.name, field.default]])),
        );
  function change(name: string, value: Value) {
    const { [name]: _earlier, ...others } = values;
    editDraft(draftKey, {
      answer: { to, values: value === undefined ? others : { ...others, [name]: value } },
    });
  }
  const { scroller, more, showMore } = useMoreBelow();
  const hintId = useId();
  const open = fields.filter((field) => !takesValue(field, valueOf(values, field)));
  const ready = open.length === 0 && (fields.length === 0 || Object.keys(values).length > 0);
  const forget = () => readDraft(draftKey).answer?.to === to && editDraft(draftKey, { answer: undefined });
  const reply = (given: QuestionValues | null) =>
    void api.reply(turnId, id, given).then(forget, reportFailure);
  return (
    <form
      aria-label={t('question.title')}
      className="flex min-h-0 flex-col gap-2 rounded-xl border border-accent/60 bg-accent/5 p-3 ring-3 ring-accent/12"
      onSubmit={(event) => {
        event.preventDefault();
        if (ready) reply(values);
      }}
    >
      <p role="alert" className="flex items-center gap-2 text-xs font-medium text-accent">
        <MessageCircleQuestion />
        {t('question.title')}
      </p>
      <div
        ref={scroller}
        className="-m-1 flex max-h-[45vh] min-h-12 flex-col gap-2 overflow-y-auto p-1 *:shrink-0"
      >
        <p className="text-base font-medium wrap-anywhere whitespace-pre-wrap">{message}</p>
        {fields.map((field) => (
          <Field
            key={field.name}
            field={field}
            value={valueOf(values, field)}
            onChange={(value) => change(field.name, value)}
          />
        ))}
        <div className="-mt-2" />
      </div>
      <div className="flex items-center gap-2">
        {more && (
          <Button look="quiet" icon={ArrowDown} onClick={showMore}>
            {t('question.more')}
          </Button>
        )}
        <p id={hintId} className="min-w-0 flex-1 truncate text-right text-soft">
          {open.length > 0 && t('question.open', { fields: open.map(labelOf).join(', ') })}
        </p>
        <Button onClick={() => reply(null)}>{t('question.decline')}</Button>
        <Button look="solid" type="submit" disabled={!ready} aria-describedby={hintId}>
          {t('question.answer')}
        </Button>
      </div>
    </form>
  );
}

/** Like a permission prompt, it never takes the focus from the draft. */
export function QuestionPrompt(props: Props) {
  const { turnId } = props;
  const [question] = pendingQuestions(useTimelines((timelines) => timelines[turnId]) ?? EMPTY_TIMELINE);
  return question && <QuestionForm key={`${turnId} ${question.id}`} {...props} question={question} />;
}

export function SettledQuestion(question: Question) {
  const { status, message, reason } = question;
  const answered = status === 'answered';
  return (
    <div className="flex gap-2 py-0.75 text-soft">
      <MessageCircleQuestion className={`mt-0.75 ${answered ? '' : 'text-warn'}`} />
      <div className="min-w-0 wrap-anywhere whitespace-pre-wrap">
        <p>{answered ? message : questionLines(question).join('\n')}</p>
        <p className="text-ink">
          {answered
            ? answerTexts(question, [t('question.no'), t('question.yes')]).join('\n')
            : `${t('question.declined')} ${say(reason ?? '')}`}
        </p>
      </div>
    </div>
  );
}
