import { useId, useState } from 'react';
import type { ErrorInfo } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { describeFailure } from '../state/failure.ts';
import { Button } from './button.tsx';
import { closeDialog, Dialog } from './dialog.tsx';
import { Problem } from './problem.tsx';
import { TextBox } from './text-box.tsx';

interface Props {
  title: string;
  hint?: string;
  initial: string;
  placeholder?: string;
  code?: boolean;
  multiline?: boolean;
  maxLength?: number;
  /** If it fails, the dialog stays open with the text and says why. */
  onSave(text: string): unknown;
}

export function TextDialog({ title, hint, initial, placeholder, code, multiline, maxLength, onSave }: Props) {
  const form = useId();
  const [text, setText] = useState(initial);
  const [refusal, setRefusal] = useState<ErrorInfo>();
  async function save() {
    if (!text.trim()) return;
    await onSave(text.trim());
    closeDialog();
  }
  const Field = multiline ? TextBox : 'input';
  return (
    <Dialog
      label={title}
      unsaved={text !== initial}
      actions={
        <Button type="submit" form={form} look="solid" disabled={!text.trim()}>
          {t('common.save')}
        </Button>
      }
    >
      {hint && <p className="text-soft">{hint}</p>}
      <form
        id={form}
        onSubmit={(event) => {
          event.preventDefault();
          save().catch((error) => setRefusal(describeFailure(error)));
        }}
      >
        <Field
          data-autofocus
          aria-label={title}
          aria-invalid={!!refusal}
          placeholder={placeholder}
          maxLength={maxLength}
          spellCheck={!code}
          className={`field ${code ? 'font-mono text-xs' : ''}`}
          value={text}
          onFocus={(event) => multiline || event.target.select()}
          onChange={(event) => {
            setText(event.target.value);
            setRefusal(undefined);
          }}
        />
      </form>
      {refusal && <Problem error={refusal} />}
    </Dialog>
  );
}
