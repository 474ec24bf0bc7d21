// Stands in for Claude Code's UI. Each line that is typed is a JSON step: {hook: message}, {raw: text}, {shell: command}.
import { execSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const plugin = process.argv[2].replace('--plugin-dir=', '');
const { command } = JSON.parse(readFileSync(`${plugin}/hooks/hooks.json`, 'utf8')).hooks.Stop[0].hooks[0];
const send = (input) => execSync(command, { input, encoding: 'utf8' });

console.log(JSON.stringify({ args: process.argv.slice(3), pid: process.pid }));
for await (const line of createInterface(process.stdin)) {
  const { hook, raw, shell, exit } = JSON.parse(line);
  if (exit !== undefined) process.exit(exit);
  if (shell) console.log(spawnSync('sh', ['-c', shell], { stdio: 'ignore' }).status);
  else console.log(send(raw ?? JSON.stringify(hook)));
}
