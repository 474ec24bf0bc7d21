import { join } from 'node:path';

export const SCRIPTED_AGENT = join(import.meta.dirname, 'scripted-agent.entry.js');

const quote = (word) => `'${word.replaceAll("'", `'"'"'`)}'`;

/**
 * The command line of the scripted agent. `setup` may hold:
 *   script     steps for a message that holds none (the default is to echo it)
 *   onStart    steps to play before it answers `initialize`
 *   onLoad     steps to play before it answers `session/load`
 *   answers    by method, fields that replace those of its answer
 *   start      'logged out'
 *   bare       declares no modes, models, commands, images or session loading
 *   loadFails  `session/load` answers with an error (otherwise it replays messages that say REPLAYED)
 *   stubborn   ignores SIGTERM and the end of its input
 *   mode, protocolVersion; and any other key, such as a tag by which to find the process
 */
export const scriptedAgent = (setup = {}) =>
  [process.execPath, SCRIPTED_AGENT, JSON.stringify(setup)].map(quote).join(' ');

/**
 * A message that the scripted agent plays. A step's first key names it; paths are relative to the agent's folder.
 *   {say, repeat}  {think}  {plan: [text]}  {cost: usd}  {update: {sessionUpdate…}}
 *   {echo: true}                  says the whole prompt
 *   {inspect: true}               says JSON: instance, session, methods, mode, model, mcpServers, cwd, env, prompt
 *   {write: path, content}        straight to the disk, unreported
 *   {edit: path, content, before} straight to the disk, reported as a tool call with a diff
 *   {shell: command, silent}      a tool call with its output; unreported when silent
 *   {spawn: command}              leaves it running, in a session of its own
 *   {tool: title, kind, name, paths, input, output, ok, steps}   `steps` play while the call is open
 *   {fsRead: path, line, limit}   says the content     } or says "[refused: …]"
 *   {fsWrite: path, content}                           }
 *   {ask: title, kind, paths, input, diffs: [{path, oldText, newText}], options: [kind], allowed: steps, denied: steps, withdrawOn: path}   says "[allow_once]" or the like
 *   {request: method, params}     says the JSON answer
 *   {raw, repeat}  {stderr, repeat}  {times: n, steps}
 *   {waitFor: path}  {hang: 'until cancel' | 'ignoring cancel'}
 *   {crash: exitCode}  {fail: message, code}  {stop: stopReason, usage}
 *   {late: steps}                 play after `end_turn`; start them with `waitFor`
 *   {next: steps}                 play for the next message that holds no script, such as that of `--fix`
 */
export const script = (...steps) => `script: ${JSON.stringify(steps)}`;

/** The arguments of `chimera run` for one scripted turn. */
export const scriptedRun = (steps, ...flags) => [
  'run',
  '--agent-command',
  scriptedAgent(),
  ...flags,
  script(...steps),
];
