import type { Doctor } from '../../contract/doctor.ts';
import { locateProgram } from '../../executors/acp/locate.ts';
import { quoteArgument } from '../../platform/argv.ts';
import { oneLine } from '../../platform/terminal-text.ts';
import { demoTurn } from '../../runtime/demo.ts';
import { AGENT_UIS } from '../../terminals/agents/index.ts';
import { EXIT, exitCodeOf } from '../exit-code.ts';
import type { Flags } from '../flags.ts';
import { canAsk, followTurn } from '../follow.ts';
import { err, out, printJson } from '../output.ts';
import { printReceipt, printUndoResult } from '../render/receipt.ts';
import { printHeading } from '../render/sections.ts';
import { Transcript } from '../render/transcript.ts';
import { withApp } from '../with-app.ts';

export const demo = (flags: Flags) =>
  withApp(flags, async ({ app, signal }) => {
    const output = flags.json ? err : out;
    const typed = (command: string) => output.line(`\n${output.paint('bold', `$ ${command}`)}`);
    const request = await demoTurn();
    output.line(`A throwaway project with a failing test: ${oneLine(request.workspace)}`);
    output.line(
      'The agent is scripted and calls no model. The snapshot, verdict, receipt and undo are real.',
    );

    typed(`chimera run ${JSON.stringify(request.message)}`);
    const turn = await app.startTurn({ ...request, interactive: canAsk() }, { signal });
    const transcript = new Transcript(output);
    const receipt = await followTurn(app, turn, (event) => transcript.show(event));
    printReceipt(output, receipt, { hint: '' });
    if (signal.aborted) {
      if (flags.json) printJson(receipt);
      return EXIT.cancelled;
    }

    typed('chimera undo');
    const undo = await app.undo(turn.turnId);
    printUndoResult(output, undo, { direction: 'undo', turnId: turn.turnId });

    output.line();
    printHeading(output, 'Next');
    output.line(
      `Look around:  cd ${oneLine(quoteArgument(request.workspace))}, then chimera diff or chimera redo`,
    );
    for (const line of nextSteps(await app.doctor())) output.line(line);
    if (flags.json) printJson({ ...(await app.receipt(turn.turnId)), undo });
    return undo.ok ? exitCodeOf(receipt) : EXIT.undoIncomplete;
  });

function nextSteps({ external_agents }: Doctor) {
  // An agent's own UI and its ACP adapter are installed apart, and each is of use without the other.
  const commands = external_agents.flatMap(({ key, available }) => {
    if (locateProgram(key)) return `  chimera ${key}`;
    return available ? `  chimera run --agent ${key} "fix the failing test"` : [];
  });
  if (commands.length > 0) return ['Use a real agent, in a project of your own:', ...commands];
  return [
    'No agent is installed on this machine yet. Install one:',
    ...Object.values(AGENT_UIS).map(
      ({ label, npmPackage }) => `  ${label.padEnd(12)} npm i -g ${npmPackage}`,
    ),
    'Then put chimera before its name, in a project of your own:',
    '  chimera claude',
  ];
}
