import { once } from 'node:events';
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { LAUNCHER } from '../support/cli.ts';
import { script, scriptedAgent } from '../support/scripted-agent.ts';
import { MIB, refusalOf, sparseFile, TAKEN } from './capped.ts';

/** Each gives the parts of one JSON value, as `[text, times]`. */
export const SHAPES = {
  size: (bytes) => [
    ['"', 1],
    ['a', bytes],
    ['"', 1],
  ],
  nesting: (depth) => [
    ['[', depth],
    [']', depth],
  ],
  values: (count) => [
    ['[', 1],
    ['0,', count],
    ['0]', 1],
  ],
};

const textOf = (parts) => parts.map(([text, times]) => text.repeat(times)).join('');

async function fromAgent(place, value) {
  const parts = [['{"jsonrpc":"2.0","method":"note","params":{"value":', 1], ...value, ['}}\n', 1]];
  const receipt = await place.agent(
    script(...parts.map(([raw, repeat]) => ({ raw, repeat })), { say: TAKEN }),
  );
  return refusalOf(receipt) ?? receipt.answer;
}

/** The bridge must answer the next request too. */
async function fromEditor({ options: { prefix, env, cwd } }, value) {
  const [program, ...args] = [
    ...prefix,
    process.execPath,
    LAUNCHER,
    'acp',
    '--agent-command',
    scriptedAgent(),
  ];
  const bridge = spawn(program, args, {
    cwd,
    env: { ...process.env, ...env },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const exited = once(bridge, 'exit');
  const answers = createInterface(bridge.stdout)[Symbol.asyncIterator]();
  async function initialize(id, meta) {
    bridge.stdin.write(
      `{"jsonrpc":"2.0","id":${id},"method":"initialize","params":{"protocolVersion":1,"_meta":{"value":${meta}}}}\n`,
    );
    return JSON.parse((await answers.next()).value);
  }
  const [first, second] = [await initialize(1, textOf(value)), await initialize(2, '0')];
  bridge.stdin.end();
  const [code] = await exited;
  return code === 0 && first.id === 1 && second.result && (first.error?.message ?? TAKEN);
}

const CASES = [
  { shape: 'size', sizes: [32 * MIB - 200, 100 * MIB], cause: 'more than 32 MiB' },
  { shape: 'nesting', sizes: [250, 10_000_000], cause: 'more than 256 levels' },
  { shape: 'values', sizes: [999_900, 10_000_000], cause: 'more than 1,000,000 values' },
];

const eachShape = (limit, fix, send) =>
  CASES.map(({ shape, sizes, cause }) => ({
    limit,
    how: `by ${shape}`,
    sizes,
    refusal: new RegExp(`${cause}.*${fix}`, 's'),
    run: (place, size) => send(place, SHAPES[shape](size)),
  }));

export const protocol = [
  ...eachShape('A line from an agent', 'have it print less', fromAgent),
  ...eachShape('A line from an editor', 'Attach less', fromEditor),
  {
    limit: 'A prompt to an agent',
    sizes: [2, 6],
    refusal: /more than the 32 MiB.*fewer or smaller images/,
    async run(place, count) {
      const flags = Array(count)
        .fill(['--attach', sparseFile('a.png', 12_500_000)])
        .flat();
      const receipt = await place.agent(script({ say: TAKEN }), flags);
      return refusalOf(receipt) ?? receipt.answer;
    },
  },
  {
    limit: 'A file that an agent reads',
    how: 'in part',
    sizes: [256 * MIB, 100e9],
    refusal: /larger than 256 MiB.*shell command/s,
    run: async (place, size) =>
      (await place.agent(script({ fsRead: sparseFile('a', size, `${TAKEN}\n`), limit: 1 }))).answer.trim(),
  },
];
