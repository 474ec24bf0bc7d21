import { plainText } from '../../platform/terminal-text.ts';
import type { Output } from '../output.ts';

const INDENT = ' '.repeat('error: '.length);

export function printError(output: Output, { message, fix }: { message: string; fix: string }) {
  const wrapped = (text: string) =>
    plainText(text)
      .split('\n')
      .flatMap((line) => output.wrap(line, INDENT.length))
      .join(`\n${INDENT}`);
  output.line(`${output.paint(['red', 'bold'], 'error:')} ${wrapped(message)}`);
  output.line(`${output.paint('bold', '  fix:')} ${wrapped(fix)}`);
}
