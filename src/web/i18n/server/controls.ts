/** The server words its advice for the command line. Here it names the screen's own control. */
export const CONTROLS: Record<string, string> = {
  'Raise --timeout, or ask for less at once.':
    'Raise the time limit in Turn options, or ask for less at once.',
  'With `--timeout SECONDS`, that is the only limit.':
    'Set a time limit in Turn options, and that is the only limit.',
  'Let it finish or cancel it. `--wait SECONDS` waits longer.': 'Let it finish or stop it, then try again.',
  'Try again, or go on with another agent: `chimera run --continue --agent KEY`.':
    'Try again, or pick another agent above the message box.',
  'Choose one, for instance with --agent {}. It is remembered for the next turn.':
    'Pick one above the message box.',
  'Give it with --agent-command "CMD", "provider_command" over HTTP, or "agent_command" in the config.':
    'Press Custom above the message box, and enter it.',
  'Install one ({}), or see `chimera doctor`. `chimera demo` needs none.':
    'The Doctor page says how to set one up.',
  'If it takes a key, forward that with --pass-env NAME.':
    'If it takes a key, name that under “Variables forwarded” in Turn options.',
  'Pass --model local/NAME.': 'Set the model in Turn options to local/NAME.',
  'Pass --model local/NAME, and set CHIMERA_LOCAL_URL unless the server is at {}.':
    'Set the model in Turn options to local/NAME, and set CHIMERA_LOCAL_URL unless the server is at $1.',
  'Set {} or OPENROUTER_API_KEY, or pass --model local/NAME.':
    'Start Chimera with $1 or OPENROUTER_API_KEY set, or set the model in Turn options to local/NAME.',
  'Leave max_usd out and bound the turn with max_steps, or choose another model.':
    'In Turn options, set a step limit in place of the cost limit, or choose another model.',
  'Lower context_budget, shorten the message, or start a new conversation.':
    'Lower the context budget in Turn options, shorten the message, or start a new conversation.',
  'Correct it in `--verify`, or in the config key `verify`.':
    'Correct the check command in Turn options, or the config key `verify`.',
  'Name one with `--verify CMD`.': 'Set a check command in Turn options.',
  'Use --permissions allow or ask.': 'Change Permissions, below the message.',
  'Widen the region with --write-region GLOB.': 'Widen the write region in Turn options.',
  'To write elsewhere, use --allow-write PATH.':
    'To write elsewhere, add the folder to the config key `allow_write`.',
  'If it needs to write outside the workspace, add --allow-write PATH.':
    'To write elsewhere, add the folder to the config key `allow_write`.',
  'To allow it: --allow-{} ': 'To allow it, add this to the config key `allow_$1`: ',
  'Read its output. `chimera undo` takes back what it changed.':
    'Read its output. Undo takes back what it changed.',
  'Look at it with `chimera diff {}`; `chimera undo {}` takes it back.':
    'Review shows what it changed, and Undo takes that back.',
  '`--all` undoes it too.': '',
  'Read it, then run `chimera trust`.': 'Trust it from the notice above the message box.',
  'Run `chimera trust`.': 'Trust it from the notice above the message box.',
  'Run `chimera race apply {}` with `--on-conflict keep` (yours stay) or `--on-conflict overwrite`.':
    'Apply it again from the race, and choose “Keep mine” or “Overwrite”.',
  'Remove the cause, then run `chimera race apply {}` again.':
    'Remove the cause, then apply it again from the race.',
  'Apply it with `chimera race apply`, which is a turn of its own.': 'Apply it from its race.',
  'Free some space (`chimera gc` frees old turns)': 'Free some space (the Doctor page frees old turns)',
  'If it repeats, report it with the output of `chimera doctor`.':
    'If it repeats, report it with what the Doctor page shows.',
  'Give the path of an existing folder, with -C or "workspace".': 'Open another folder.',
  "Run Chimera in a project's folder, or name one with -C DIR.": 'Open another folder.',
  'It offers no choice: leave out --{}.': 'Pick the agent again above the message box, which clears the $1.',
  'Name a folder that you can read with -C DIR.': 'Open another folder.',
  'See `chimera log` for the turns of this workspace.': 'Pick another in the sidebar.',
  "Use a receipt's session_id, or leave it out to start a new one.": 'Pick another in the sidebar.',
  'Use the race_id that starting it gave.': 'Pick another in the sidebar.',
  'Correct that. GET /api/openapi.json describes every field.':
    'Correct it in Turn options, or in the message.',
  '`chimera memory` lists the facts.': 'Reload the window.',
};
