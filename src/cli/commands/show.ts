import { receiptMarkdown } from '../../turns/report/markdown.ts';
import { EXIT } from '../exit-code.ts';
import type { Flags } from '../flags.ts';
import { out, printLongJson } from '../output.ts';
import { printReceipt } from '../render/receipt.ts';
import { printLongSection, printSections } from '../render/sections.ts';
import { withApp } from '../with-app.ts';

export const show = (turn: string | undefined, flags: Flags & { format?: 'text' | 'markdown' }) =>
  withApp(flags, async ({ app, workspace }) => {
    const receipt = await app.receipt(app.findTurn(turn, workspace));
    if (flags.json) await printLongJson(receipt);
    else if (flags.format === 'markdown') out.write(receiptMarkdown(receipt, { conversation: true }));
    else {
      const { message, answer, posture, session_id } = receipt;
      printSections(out, [
        { label: 'Session', summary: session_id },
        { label: 'Posture', summary: posture },
        { label: 'Message', summary: '', output: message },
      ]);
      if (answer.trim()) await printLongSection(out, 'Answer', answer);
      printReceipt(out, receipt, { full: true });
    }
    return EXIT.done;
  });
