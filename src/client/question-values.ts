import type { Question, QuestionField, QuestionValues } from '../contract/question.ts';

type Value = QuestionValues[string];

/** The number that `min` and `max` bound; NaN for a value that is not of the field's type. */
function measure({ type, options }: QuestionField, value: Value): number {
  const offered = (chosen: Value) => options.some((option) => option.value === chosen);
  const fits = {
    text: typeof value === 'string',
    number: Number.isFinite(value),
    integer: Number.isInteger(value),
    boolean: typeof value === 'boolean',
    choice: offered(value),
    choices: Array.isArray(value) && value.every(offered),
  };
  if (!fits[type]) return NaN;
  return typeof value === 'string' || Array.isArray(value) ? [...value].length : Number(value);
}

/** Whether a field takes this value, or being left empty. */
export function takesValue(field: QuestionField, value: Value | undefined): boolean {
  if (value === undefined) return !field.required;
  const amount = measure(field, value);
  return amount >= (field.min ?? -Infinity) && amount <= (field.max ?? Infinity);
}

export const valueOf = (values: QuestionValues, { name }: QuestionField) =>
  Object.hasOwn(values, name) ? values[name] : undefined;

/** What the user answered, as people read it: one text for each field that was filled in. */
export const answerTexts = (
  { fields, values }: Pick<Question, 'fields' | 'values'>,
  [no, yes] = ['No', 'Yes'],
) =>
  fields.flatMap((field) => {
    const value = valueOf(values ?? {}, field);
    if (value === undefined) return [];
    const label = (chosen: unknown) =>
      field.options.find((option) => option.value === chosen)?.label ?? chosen;
    const text = typeof value === 'boolean' ? (value ? yes : no) : [value].flat().map(label).join(', ');
    return field.title ? `${field.title}: ${text}` : text;
  });

/** A question with its parts and their options, for someone who could not be asked it. */
export const questionLines = ({ message, fields }: Question) => [
  message,
  ...fields.flatMap(({ title, description, options }) => {
    if (options.length === 0) return [];
    const subject = description ?? title;
    return `${subject ? `${subject} ` : ''}(${options.map(({ label }) => label).join(' / ')})`;
  }),
];
