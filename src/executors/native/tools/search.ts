import { z } from 'zod';
import { isSecretFile } from '../../../platform/secret-files.ts';
import { clipMiddle } from '../../../platform/text/clip.ts';
import { ripgrep } from '../ripgrep.ts';
import { resolveScope, Scope } from './scope.ts';
import { defineTool, shownPath } from './tool.ts';

const MAX_LINES = 300;
const MAX_LINE_LENGTH = 400;

export const search = defineTool({
  name: 'search',
  description:
    'Searches the contents of files with a ripgrep regular expression. Gives path:line:text for each match.',
  kind: 'search',
  needs: 'read_only',
  parallel: true,
  input: Scope.extend({
    pattern: z.string().min(1),
    ignore_case: z.boolean().default(false),
    context: z.int().min(0).max(20).default(0).describe('Lines to show around each match.'),
  }),
  prepare({ pattern, ignore_case, context, ...scope }, turn) {
    const { path, args, isWanted, isReadable } = resolveScope(turn, scope);
    const options = [
      ...'--line-number --with-filename --no-heading --no-context-separator --crlf --max-columns=20000'.split(
        ' ',
      ),
      ignore_case ? '--ignore-case' : '--case-sensitive',
      `--context=${context}`,
      `--regexp=${pattern}`,
    ];
    return {
      title: `Search ${shownPath(turn, path)} for ${pattern}`,
      kind: 'read',
      paths: [path],
      async run() {
        const files = new Map<string, string[] | null>();
        const listing = () =>
          [...files.keys()]
            .sort()
            .flatMap((file) => files.get(file) ?? [])
            .join('\n');
        let [count, length] = [0, 0];
        for await (const batch of ripgrep([...options, ...args], turn.input.cwd, '\n', turn.signal)) {
          for (const record of batch) {
            const [file = '', match] = record.split('\0', 2);
            if (match === undefined) continue;
            if (!files.has(file)) files.set(file, isWanted(file) && isReadable(file) ? [] : null);
            const lines = files.get(file);
            if (!lines) continue;
            // One line of a key that spans many would slip past the mask.
            const text = isSecretFile(file)
              ? `${Number.parseInt(match)}:[a secret file; use read_file]`
              : match.trimEnd();
            const line = `${shownPath(turn, file)}:${clipMiddle(turn.host.mask(text), MAX_LINE_LENGTH).replaceAll('\n', ' ')}`;
            if (++count > MAX_LINES || (length += line.length) > turn.pageLength)
              return `${listing()}\n[There are more matches. Narrow the pattern, the path or the glob.]`;
            lines.push(line);
          }
        }
        return listing() || 'No matches.';
      },
    };
  },
});
