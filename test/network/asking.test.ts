import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { quoteArgument } from '../../src/platform/argv.ts';
import { LAUNCHER } from '../support/cli.ts';
import { script, scriptedAgent } from '../support/scripted-agent.ts';
import { readText, tempFolder, writeFiles } from '../support/tree.ts';
import { openLabScreen, see } from '../web/screen.ts';
import { startWorld } from './world.ts';

const until = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 50 });

/** The CLI on a terminal of its own, in the world. */
function atTerminal(world, args, options) {
  const command = [process.execPath, LAUNCHER, ...args].map(quoteArgument).join(' ');
  const [program, ...rest] = [...world.prefix(options), 'script', '-qec', command, '/dev/null'];
  const child = spawn(program, rest);
  onTestFinished(() => void child.kill());
  let screen = '';
  child.stdout.on('data', (text) => (screen += text));
  return {
    shows: (text) => expect.poll(() => screen, { timeout: 60_000 }).toMatch(text),
    type: (text) => child.stdin.write(`${text}\r`),
    screen: () => screen,
  };
}

test('at a terminal each unlisted host is asked about once, and a yes is remembered', async () => {
  await using world = await startWorld();
  const cwd = tempFolder();
  const steps = script({
    shell: 'curl -s http://allowed.test https://allowed.test http://other.test http://other.test > got',
  });
  const terminal = atTerminal(world, ['run', '--no-verify', '--agent-command', scriptedAgent(), steps], {
    cwd,
  });
  await terminal.shows(/Connect to allowed.test[^]*\[y\/N\]/);
  terminal.type('y');
  await terminal.shows(/Connect to other.test[^]*\[y\/N\]/);
  terminal.type('n');
  await terminal.shows(/Network +allowed.test · refused: other.test/);
  expect(terminal.screen().match(/\? Connect to/g)).toHaveLength(2);
  expect(readText(cwd, 'got')).toMatch(/^(hello from allowed.test\n){2}(.*chimera allow other.test\n){2}$/);
  const later = await world.exec('curl -s http://allowed.test', { cwd });
  expect(later.output).toBe('hello from allowed.test\n');
});

test('a program that has the terminal waits for the Code screen, whose server it cannot reach itself', async () => {
  await using world = await startWorld();
  const cwd = tempFolder();
  const { api, url } = await world.lab.serve(cwd);
  const commands = `curl -s ${url} || echo no server; curl -s http://allowed.test http://other.test`;
  const terminal = atTerminal(world, ['exec', '--no-verify', '--', 'sh', '-c', commands], { cwd });
  const waiting = () =>
    until(async () =>
      (await (await api('/api/code/sessions')).json()).find(({ status }) => status === 'waiting'),
    );
  await waiting();
  const [{ turn_id }] = await (await api('/api/code/status')).json();
  expect((await api(`/api/code/turns/${turn_id}/permissions/1`, { allow: true })).ok).toBe(true);
  await terminal.shows(/no server\s+hello from allowed.test/);
  await waiting();
  expect((await api('/api/code/allow', { host: 'http://other.test' })).status).toBe(400);
  expect((await api('/api/code/allow', { host: 'other.test' })).ok).toBe(true);
  await terminal.shows(/hello from other.test[^]*Receipt/);
  expect(terminal.screen()).not.toContain('[y/N]');
});

test('with no Code screen, a desktop notification asks', async () => {
  await using world = await startWorld();
  const [cwd, programs] = [tempFolder(), tempFolder()];
  // It stands in for the user's click.
  writeFileSync(
    join(programs, 'notify-send'),
    '#!/bin/sh\ncase "$*" in *allowed.test*) echo allow;; *) echo refuse;; esac',
    { mode: 0o755 },
  );
  const terminal = atTerminal(
    world,
    ['exec', '--no-verify', '--', 'curl', '-s', 'http://allowed.test', 'http://other.test'],
    {
      cwd,
      env: { DBUS_SESSION_BUS_ADDRESS: 'disabled:' },
      as: ['unshare', '-m', 'sh', '-c', 'mount --bind "$0" /usr/local/sbin && exec "$@"', programs],
    },
  );
  await terminal.shows(/hello from allowed.test[^]*chimera allow other.test[^]*Receipt/);
});

test('the Code screen asks, one click allows, and its receipt lists the hosts', async () => {
  await using world = await startWorld();
  writeFiles(world.lab.env.CHIMERA_HOME, {
    'config.jsonc': JSON.stringify({ agent_command: scriptedAgent(), verify: false }),
  });
  const { page, send, receipts } = await openLabScreen(world.lab);
  await send(script({ shell: 'curl -s http://10.9.0.1 http://other.test' }));
  const prompt = page.getByRole('alert');
  await see(prompt).toContainText('Connect to 10.9.0.1');
  await prompt.getByRole('button', { name: /^Allow in this workspace/ }).click();
  await see(prompt).toContainText('Connect to other.test');
  await prompt.getByRole('button', { name: /^Deny/ }).click();
  await see(receipts).toContainText(
    /--allow-host other.test.*Hosts reached.*10.9.0.1:80.*Hosts refused.*other.test:80/s,
  );
  expect(world.requests().map(({ host }) => host)).toEqual(['10.9.0.1']);
});
