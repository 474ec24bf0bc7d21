import { onTestFinished } from 'vitest';
import { createApp } from '../../src/runtime/app.ts';
import { script, scriptedAgent } from '../support/scripted-agent.ts';
import { tempFolder } from '../support/tree.ts';

/** A conversation with the scripted agent in a new workspace, through the whole pipeline in this process. */
export function converse({ files = { 'a.txt': 'one\n' }, agent, context, app: shared, ...options } = {}) {
  const workspace = tempFolder(files);
  const app = shared ?? createApp({ workspace });
  const setup = {
    provider: 'custom',
    provider_command: scriptedAgent(agent),
    verify: false,
    workspace,
    ...options,
  };
  onTestFinished(() => app.close());

  async function start(steps, more) {
    const message = typeof steps === 'string' ? steps : script(...steps);
    const running = await app.startTurn({ ...setup, message, ...more }, context);
    setup.session_id = running.sessionId;
    /** The data of the first event that passes. */
    async function until(name, passes = () => true) {
      for await (const events of app.events(running.turnId)) {
        const found = events.find(({ event, data }) => event === name && passes(data));
        if (found) return found.data;
      }
      throw new Error(`The turn ended with no such ${name} event.`);
    }
    return { ...running, until };
  }

  /** The receipt, and `shown(name)`: the data of the events of that name. */
  async function turn(steps, more) {
    const running = await start(steps, more);
    const receipt = await running.receipt;
    const events = (await Array.fromAsync(app.events(running.turnId))).flat();
    const shown = (name) => events.filter(({ event }) => event === name).map(({ data }) => data);
    return { ...receipt, shown };
  }

  /** What the agent knows of itself in a new turn. */
  async function inspect(more) {
    const receipt = await turn([{ inspect: true }], more);
    if (receipt.error) throw new Error(receipt.error.message);
    return { ...JSON.parse(receipt.answer), receipt };
  }

  return { workspace, app, setup, start, turn, inspect };
}
