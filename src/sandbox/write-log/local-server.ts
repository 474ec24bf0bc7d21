// A server on this machine, such as Docker's daemon, can write to the workspace for a child, and no filter sees that.
import { statSync } from 'node:fs';
import { nameFromBytes, systemPath } from '../../snapshots/names.ts';
import { endpointFromBytes, isLocal } from '../network/addresses.ts';
import type { Notification } from './kernel.ts';
import { seenBy } from './resolve-path.ts';
import { addressOfConnect } from './socket-calls.ts';

const AF_UNIX = 1;
/** A remote host's name is often looked up through a resolver on this machine. */
const DNS_PORT = 53;

function isSocket(thread: number, name: Buffer) {
  // An abstract socket has no file.
  if (name[0] === 0) return true;
  const path = nameFromBytes(name.includes(0) ? name.subarray(0, name.indexOf(0)) : name);
  const seen = path.startsWith('/') ? seenBy(thread, path) : `/proc/${thread}/cwd/${path}`;
  return statSync(systemPath(seen), { throwIfNoEntry: false })?.isSocket() ?? false;
}

/** Whether a stopped `connect` may reach a server on this machine. True where that cannot be known. */
export function mayReachLocalServer(connect: Notification): boolean {
  try {
    const address = addressOfConnect(connect);
    if (address.readUInt16LE() === AF_UNIX) return isSocket(connect.thread, address.subarray(2));
    const to = endpointFromBytes(address);
    return to !== null && to.port !== DNS_PORT && isLocal(to.address);
  } catch {
    return true;
  }
}
