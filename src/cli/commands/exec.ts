import { isatty } from 'node:tty';
import type { Notice, TurnEvent } from '../../contract/event.ts';
import { quoteArgument } from '../../platform/argv.ts';
import { oneLine } from '../../platform/terminal-text.ts';
import { exitCodeOf } from '../exit-code.ts';
import { type TurnFlags, turnOptions } from '../flags.ts';
import { followTurn } from '../follow.ts';
import { onInterrupt, stopOrQuit } from '../interrupt.ts';
import { err, Output, printJson } from '../output.ts';
import { printReceipt } from '../render/receipt.ts';
import { postureText, progressPrinter, Transcript } from '../render/transcript.ts';
import { withApp } from '../with-app.ts';

/** stdout is the program's own, so the receipt goes to stderr. `--json` swaps the two. */
export function exec(argv: string[], flags: TurnFlags) {
  const options = turnOptions(flags);
  // A program at the terminal gets Ctrl-C and Ctrl-\ itself, and decides what they mean. During the snapshot
  // they abandon the turn, since a program whose write is held cannot act on them.
  let hasTerminal = false;
  const stop = new AbortController();
  onInterrupt((signal) => (hasTerminal && signal === 'SIGINT') || stopOrQuit(stop, signal));
  process.on('SIGQUIT', () => hasTerminal || stop.abort());
  function onPosture(line: string) {
    if (!flags.json) err.line(postureText(err, line));
    // The program starts now, perhaps before the snapshot has ended.
    Output.clearStatus();
    lineIsForeign = true;
  }
  const printProgress = progressPrinter();
  let lineIsForeign = false;
  function onProgress(notice: Notice) {
    if (lineIsForeign) err.leaveForeignLine();
    lineIsForeign = false;
    printProgress(notice);
  }

  return withApp(
    flags,
    async ({ app, workspace, cwd, signal }) => {
      const turn = await app.startCommand(
        argv,
        { ...options, workspace },
        { cwd, signal, onProgress, onPosture, output: flags.json ? 'stderr' : 'inherit' },
      );
      hasTerminal = isatty(0);
      Output.clearStatus();
      const transcript = new Transcript(err, { ownsTerminal: false });
      function show(event: TurnEvent) {
        if (event.event === 'changes') hasTerminal = false;
        transcript.show(event);
      }
      // The program reads the terminal, so a question about a host is put elsewhere.
      const receipt = await followTurn(app, turn, show, { asks: false });
      if (flags.json) printJson(receipt);
      else printReceipt(err, receipt);
      if (receipt.error?.code === 'program_not_found' && /\s/.test(argv[0]!))
        err.line(
          `No shell reads the command. For one: chimera exec -- sh -c ${oneLine(quoteArgument(argv[0]!))}`,
        );
      return exitCodeOf(receipt, signal);
    },
    stop.signal,
  );
}
