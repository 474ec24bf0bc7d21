import { credentialsInFile } from '../../sandbox/credential-values.ts';
import { isSecretFile } from '../../platform/secret-files.ts';
import { NOT_GIT, ripgrep } from './ripgrep.ts';
import type { Turn } from './turn.ts';

const OPTIONS = '--fixed-strings --file=- --with-filename --no-heading --max-count=20 --max-columns=1000';

const ABOUT_LOGINS = /pass|pwd|secret|token|login|credential|\s-p/i;

/** A real password turns up in scripts, notes and literals too, and that must not uncover it. */
function usesAsWord(line: string, word: string) {
  const outsideLiterals = line.replaceAll(new RegExp(`(["'\`])${word}\\1`, 'g'), '');
  return (
    outsideLiterals.includes(word) &&
    !ABOUT_LOGINS.test(line.replaceAll(word, '')) &&
    !credentialsInFile(line).includes(word)
  );
}

/**
 * A development password is often the project's name. Where the source has it as an ordinary word,
 * masking it there would hide nothing, and would leave the model unable to read or edit that code.
 */
export async function findOrdinaryWords({ host, input, signal }: Turn): Promise<void> {
  const words = new Set(host.newPlainSecrets());
  if (words.size === 0) return;
  const args = [...OPTIONS.split(' '), NOT_GIT, '.'];
  try {
    for await (const batch of ripgrep(args, input.workspace, '\n', signal, [...words].join('\n'))) {
      for (const [file = '', line = ''] of batch.map((record) => record.split('\0', 2))) {
        for (const word of isSecretFile(file) ? [] : words) {
          if (!usesAsWord(line, word)) continue;
          host.markOrdinary(word);
          words.delete(word);
        }
      }
      if (words.size === 0) return;
    }
  } catch {
    // A word that was not found stays masked everywhere.
  }
}
