import { wholeText } from '../../platform/terminal-text.ts';
import { shortId } from '../../turns/report/receipt.ts';
import { EXIT } from '../exit-code.ts';
import type { Flags } from '../flags.ts';
import { out, printLongJson } from '../output.ts';
import { withApp } from '../with-app.ts';
import { existingPath } from '../workspace-path.ts';

export const blame = (file: string, flags: Flags) =>
  withApp(flags, async ({ app, workspace, cwd }) => {
    const lines = await app.blame(existingPath(file, { workspace, cwd }), workspace);
    if (flags.json) {
      await printLongJson(lines);
      return EXIT.done;
    }
    const agentWidth = lines.reduce((most, { agent }) => Math.max(most, agent?.length ?? 0), 0);
    const numberWidth = String(lines.length).length;
    for (const { line, text, turn_id, agent } of lines) {
      const turn = turn_id ? out.paint('cyan', shortId(turn_id)) : out.paint('dim', '-'.padEnd(8));
      const number = out.paint('dim', String(line).padStart(numberWidth));
      out.line(`${turn} ${(agent ?? '').padEnd(agentWidth)} ${number}  ${wholeText(text)}`);
      await out.drain();
      if (out.closed) break;
    }
    return EXIT.done;
  });
