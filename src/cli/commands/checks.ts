import { verdictSections } from '../../turns/report/receipt.ts';
import { EXIT } from '../exit-code.ts';
import { type Flags, type TurnFlags, turnOptions } from '../flags.ts';
import { err, out, printJson, printLongJson } from '../output.ts';
import { BRIEF, printReceipt } from '../render/receipt.ts';
import { printSections } from '../render/sections.ts';
import { withApp } from '../with-app.ts';

export const verify = (flags: TurnFlags) =>
  withApp(flags, async ({ app, workspace, cwd, signal }) => {
    err.status('checking…');
    const verdict = await app.verifyWorkspace({ ...turnOptions(flags), workspace }, { cwd, signal });
    if (flags.json) printJson(verdict);
    else printSections(out, verdictSections(verdict), BRIEF);
    if (signal.aborted) return EXIT.cancelled;
    return verdict.state === 'failed' ? EXIT.verdictFailed : EXIT.done;
  });

export const accept = (turn: string | undefined, flags: Flags) =>
  withApp(flags, async ({ app, workspace }) => {
    const receipt = await app.accept(app.findTurn(turn, workspace));
    if (flags.json) await printLongJson(receipt);
    else printReceipt(out, receipt);
    return EXIT.done;
  });
