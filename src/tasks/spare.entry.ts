// Writes a spare copy of a workspace, and ends.
import { constants, setPriority } from 'node:os';
import { basename } from 'node:path';
import { stageCopy } from '../checkouts/copies/staged-copy.ts';

setPriority(constants.priority.PRIORITY_LOW);
const { origin, snapshot, limits } = JSON.parse(process.argv[2]!);
void stageCopy(origin, snapshot, { limits, inHolder: basename(origin.workspace), fresh: true })
  .then((copy) => copy[Symbol.asyncDispose]())
  .then(() => process.exit());
