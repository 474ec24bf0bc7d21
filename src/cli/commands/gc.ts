import prettyBytes from 'pretty-bytes';
import { counted } from '../../turns/report/section.ts';
import { EXIT } from '../exit-code.ts';
import type { Flags } from '../flags.ts';
import { out, printJson } from '../output.ts';
import { withApp } from '../with-app.ts';

export const gc = (flags: Flags) =>
  withApp(flags, async ({ app }) => {
    const result = await app.gc();
    const { freed_bytes, bytes, expired_turns } = result;
    if (flags.json) printJson(result);
    else {
      const expired = counted(expired_turns.length, 'turn');
      out.line(
        `Freed ${prettyBytes(freed_bytes)}; ${expired} expired. The store holds ${prettyBytes(bytes)}.`,
      );
    }
    return EXIT.done;
  });
