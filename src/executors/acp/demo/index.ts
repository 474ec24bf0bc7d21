import { quoteArgument } from '../../../platform/argv.ts';
import { entryFile } from '../../../platform/paths.ts';

export { createDemoProject, DEMO_MESSAGE } from './project.ts';

export const demoAgentCommand = (): string =>
  [process.execPath, entryFile('executors/acp/demo/demo-agent.entry.ts', '.js')].map(quoteArgument).join(' ');
