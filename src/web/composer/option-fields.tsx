import { ChevronDown } from 'lucide-react';
import { type ComponentProps, type ReactNode, useId, useState } from 'react';
import { t } from '../i18n/language.ts';
import { InlineCode } from '../ui/inline-code.tsx';

interface FieldProps<T> {
  label: string;
  hint?: string;
  /** undefined leaves the option to the config files. */
  value: T | undefined;
  onChange(value: T | undefined): void;
}

const Row = ({ label, hint, children }: { label: string; hint?: string; children: ReactNode }) => (
  <label className="grid items-center gap-x-4 gap-y-1 py-1.5 sm:grid-cols-[1fr_14rem]">
    <span>
      {label}
      {hint && <span className="block text-xs text-soft">{hint}</span>}
    </span>
    {children}
  </label>
);

export function ChoiceField<T extends string | boolean>({
  value,
  onChange,
  choices,
  ...row
}: FieldProps<T> & { choices: [T, string][] }) {
  return (
    <Row {...row}>
      <span className="relative">
        <select
          className={`field ${value === undefined ? 'text-soft!' : ''}`}
          value={String(value ?? '')}
          onChange={(event) => onChange(choices.find(([id]) => String(id) === event.target.value)?.[0])}
        >
          <option value="">{t('options.default')}</option>
          {choices.map(([id, name]) => (
            <option key={name} value={String(id)}>
              {name}
            </option>
          ))}
        </select>
        <ChevronDown className="pointer-events-none absolute top-2 right-2 text-soft" />
      </span>
    </Row>
  );
}

export const SwitchField = (props: FieldProps<boolean>) => (
  <ChoiceField
    {...props}
    choices={[
      [true, t('options.on')],
      [false, t('options.off')],
    ]}
  />
);

interface TypedProps extends Omit<FieldProps<string>, 'onChange'> {
  onChange(text: string | undefined): void;
  /** Why this text cannot be used, in plain words. */
  check?(text: string): string | undefined;
  /** Why the server refuses the value. */
  refusal?: string;
  input?: ComponentProps<'input'>;
}

const reveal = (element: HTMLElement | null) => void element?.scrollIntoView({ block: 'nearest' });

/** What is typed stays in the field. Text that fails `check` is not taken, and the option stays as it was. */
export function TextField({ value, onChange, check, refusal, input, ...row }: TypedProps) {
  const id = useId();
  const [initial] = useState(value);
  const [text, setText] = useState(value ?? '');
  const faultOf = (typed: string) => (typed.trim() ? check?.(typed.trim()) : undefined);
  const fault = faultOf(text) ?? refusal;
  return (
    <div>
      <Row {...row}>
        <input
          aria-invalid={!!fault}
          aria-describedby={fault && id}
          className="field font-mono text-xs placeholder:font-sans placeholder:text-sm"
          spellCheck={false}
          placeholder={t('options.default')}
          value={text}
          onChange={({ target }) => {
            setText(target.value);
            onChange(faultOf(target.value) ? initial : target.value.trim() || undefined);
          }}
          {...input}
        />
      </Row>
      {fault && (
        <p ref={reveal} id={id} role="alert" className="pb-1 text-xs wrap-anywhere text-bad sm:text-right">
          <InlineCode text={fault} />
        </p>
      )}
    </div>
  );
}

/** A comma inside braces belongs to a glob. */
const splitList = (text: string) =>
  text
    .split(/,(?![^{]*})/)
    .map((item) => item.trim())
    .filter(Boolean);

type ListProps = FieldProps<string[]> & Pick<TypedProps, 'refusal'> & { count?: [min: number, max: number] };

export const ListField = ({ value, onChange, count: [min, max] = [1, 1000], ...rest }: ListProps) => (
  <TextField
    {...rest}
    value={value?.join(', ')}
    check={(text) => {
      const { length } = splitList(text);
      return length < min || length > max ? t('options.badList', { min, max }) : undefined;
    }}
    onChange={(text) => onChange(text === undefined ? text : splitList(text))}
  />
);

/** A whole number in the range; without one, any amount above 0. */
type NumberProps = FieldProps<number> & { range?: [min: number, max: number] };

export const NumberField = ({ value, onChange, range, ...row }: NumberProps) => (
  <TextField
    {...row}
    input={{ inputMode: range ? 'numeric' : 'decimal' }}
    value={value?.toString()}
    check={(text) => {
      const number = Number(text);
      if (!range) return number > 0 && number < Infinity ? undefined : t('options.badAmount');
      const [min, max] = range;
      return Number.isInteger(number) && number >= min && number <= max
        ? undefined
        : t('options.badNumber', { min, max });
    }}
    onChange={(text) => onChange(text === undefined ? text : Number(text))}
  />
);
