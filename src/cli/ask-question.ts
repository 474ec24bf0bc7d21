import { takesValue } from '../client/question-values.ts';
import type { Question, QuestionField, QuestionValues } from '../contract/question.ts';
import { oneLine, wholeText } from '../platform/terminal-text.ts';
import { readAnswers } from './ask.ts';
import { err } from './output.ts';

const WANTED = {
  text: 'Text',
  number: 'A number',
  integer: 'A whole number',
  boolean: 'y or n',
  choice: 'Its number',
  choices: 'Their numbers',
};

/** A line that is none of the field's type gives a value that the field does not take. */
function valueFrom(line: string, { type, options }: QuestionField): QuestionValues[string] {
  const option = (word: string) => options[Number(word) - 1]?.value ?? word;
  if (type === 'choice') return option(line);
  if (type === 'choices') return [...new Set(line.split(/[\s,]+/).map(option))];
  if (type === 'boolean') return /^(y|yes|n|no)$/i.test(line) ? /y/i.test(line) : line;
  return type === 'text' ? line : Number(line);
}

function promptFor({ type, required, default: preset, min, max }: QuestionField) {
  const unit = { text: ' characters', choices: ' of them' }[type as string] ?? '';
  const hints = [
    min !== null && `at least ${min}${unit}`,
    max !== null && `at most ${max}${unit}`,
    preset === null ? !required && 'Enter skips' : `Enter for ${oneLine(String(preset))}`,
  ].filter(Boolean);
  return `${err.paint('bold', WANTED[type])}${hints.length > 0 ? ` (${hints.join(', ')})` : ''}: `;
}

function printField({ title, description, options }: QuestionField) {
  const heading = [title && err.paint('bold', oneLine(title)), description && wholeText(description)];
  if (title || description) err.line(heading.filter(Boolean).join(': '));
  for (const [index, option] of options.entries()) {
    const note = option.description ? err.paint('dim', `  ${oneLine(option.description)}`) : '';
    err.line(`  ${err.paint('cyan', `${index + 1}.`)} ${oneLine(option.label)}${note}`);
  }
}

/** null declines: so does skipping every field, Ctrl-D and `signal`. */
export async function askQuestion({ message, fields }: Question, signal: AbortSignal) {
  err.line(err.paint(['cyan', 'bold'], `? ${wholeText(message)}`));
  return readAnswers(signal, async (read): Promise<QuestionValues | null> => {
    if (fields.length === 0) return /^y(es)?$/i.test(await read('Agree? [y/N] ')) ? {} : null;
    const values = new Map<string, QuestionValues[string]>();
    for (const field of fields) {
      printField(field);
      let value;
      do {
        const line = await read(promptFor(field));
        value = line ? valueFrom(line, field) : (field.default ?? undefined);
      } while (!takesValue(field, value));
      if (value !== undefined) values.set(field.name, value);
    }
    return values.size > 0 ? Object.fromEntries(values) : null;
  });
}
