import { rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { chimera } from '../support/cli.ts';
import { script, scriptedAgent } from '../support/scripted-agent.ts';
import { writeFiles } from '../support/tree.ts';
import { MIB, nested, refusalOf, sparseFile, TAKEN } from './capped.ts';

const attaching = async (place, paths) => {
  const receipt = await place.agent(
    script({ say: TAKEN }),
    paths.flatMap((path) => ['--attach', path]),
  );
  return refusalOf(receipt) ?? receipt.answer;
};

/** A turn that must match the glob against a name that nearly fits it, which is the slowest case. */
async function withRegion(place, glob) {
  const name = 'a'.repeat(100);
  const receipt = await place.cli(['exec', ...place.quick, '--write-region', glob, '--', 'touch', name]);
  rmSync(join(place.workspace, name), { force: true });
  return refusalOf(receipt) ?? (receipt.changes[0].outside_write_region && TAKEN);
}

/** A turn in a workspace that holds `files` too, with these snapshot limits. */
async function snapshotting(place, snapshot, files, resize = () => {}) {
  place.configure({ snapshot });
  const folder = join(place.workspace, 'data');
  writeFiles(folder, files);
  resize(folder);
  return place.exec().finally(() => rmSync(folder, { recursive: true }));
}

export const userInput = [
  {
    limit: 'A message',
    how: 'on stdin',
    sizes: [3_999_999, 100_000_000],
    refusal: /longer than 4,000,000 characters.*Put the text in a file/,
    async run(place, size) {
      const receipt = await place.agent('-', [], { input: Buffer.alloc(size, 'a') });
      return refusalOf(receipt) ?? (receipt.message.length === size && TAKEN);
    },
  },
  {
    limit: 'A message',
    how: 'as a line of a chat',
    sizes: [4_000_000, 100_000_000],
    refusal: /longer than 4,000,000 characters.*Put the text in a file/s,
    async run({ quick, options }, size) {
      const args = ['chat', ...quick, '--agent-command', scriptedAgent({ script: [{ say: TAKEN }] })];
      const { stdout, stderr } = await chimera(args, { ...options, input: Buffer.alloc(size, 'a') });
      return stdout.includes(`${TAKEN}\n`) ? TAKEN : stderr;
    },
  },
  {
    limit: 'Attachments',
    sizes: [50, 5000],
    refusal: /up to 50 attachments.*Name the other files/,
    run: (place, count) => attaching(place, Array(count).fill('work.txt')),
  },
  {
    limit: 'An attached file',
    how: 'fifty times',
    sizes: [MIB, 250 * MIB],
    refusal: /larger than 1 MiB.*Name it in the message/,
    run: (place, size) =>
      attaching(place, Array(size > MIB ? 50 : 1).fill(sparseFile('a.txt', size, 'a'.repeat(MIB)))),
  },
  {
    limit: 'An attached image',
    sizes: [20_000_000, 10e9],
    refusal: /over 20 MB.*Scale it down/,
    run: (place, size) => attaching(place, [sparseFile('a.png', size)]),
  },
  {
    limit: 'A config file',
    how: 'by size',
    sizes: [MIB, 50 * MIB],
    refusal: /config\.jsonc.*at most 1 MiB.*Repair the file/,
    run: (place, size) => (place.configure('{"fix": 1}'.padEnd(size)), place.exec()),
  },
  {
    limit: 'A config file',
    how: 'by nesting',
    // No setting lies deeper than this.
    sizes: [1, 500_000],
    refusal: /more than 100 levels.*Replace it/,
    run: (place, depth) => (place.configure(`{"verifier": {"pass_env": ${nested(depth)}}}`), place.exec()),
  },
  {
    limit: 'A glob',
    how: 'by length',
    sizes: [1024, 100_000],
    refusal: /more than 1024 characters.*Use a simpler glob/,
    run: (place, length) => withRegion(place, 'b'.repeat(length)),
  },
  {
    limit: 'A glob',
    how: 'by wildcards',
    sizes: [4, 30],
    refusal: /more than 4 wildcards in one name.*Use a simpler glob/,
    run: (place, count) => withRegion(place, `${'*a'.repeat(count)}b`),
  },
  {
    limit: 'A glob',
    how: 'by alternatives',
    sizes: [9, 60],
    refusal: /more than 1000 alternatives.*Use a simpler glob/,
    run: (place, count) => withRegion(place, `${'{a,a}'.repeat(count)}b`),
  },
  {
    limit: 'A glob',
    how: 'by repetition, in snapshot.exclude',
    sizes: ['+([a-z])b', '+([a-z]*)b'],
    refusal: /snapshot\.exclude.*inside a repeated group.*Use a simpler glob/,
    run: (place, glob) => snapshotting(place, { exclude: [`data/${glob}`] }, { ['a'.repeat(100)]: '' }),
  },
  {
    limit: 'A remembered fact',
    sizes: [2000, 100_000],
    refusal: /1 to 2000 characters.*AGENTS\.md/,
    async run(place, length) {
      const fact = await place.cli(['memory', 'add', 'a'.repeat(length)]);
      return refusalOf(fact) ?? (fact.text.length === length && TAKEN);
    },
  },
  {
    limit: 'Files in a workspace',
    how: 'set to 100',
    sizes: [98, 2000],
    refusal: /takes up to 100 files.*Largest: data.*raise snapshot\.max_files/,
    run: (place, count) =>
      snapshotting(
        place,
        { max_files: 100 },
        Object.fromEntries(Array.from({ length: count }, (_, name) => [name, ''])),
      ),
  },
  {
    limit: 'Bytes in a workspace',
    how: 'set to 10 MB',
    sizes: [9_900_000, 4e9],
    refusal: /takes up to 10 MB.*Largest: data.*raise snapshot\.max_bytes/,
    run: (place, size) =>
      snapshotting(place, { max_bytes: 10e6 }, { a: '' }, (folder) => truncateSync(join(folder, 'a'), size)),
  },
];
