// A server on this machine, such as Docker's daemon, can write to the workspace for a child, and no filter sees that.
import { statSync } from 'node:fs';
import { nameFromBytes, systemPath } from '../../snapshots/names.ts';
import { endpointFromBytes, isLocal } from '../network/addresses.ts';
import type { Notification } from './kernel.ts';
import { AT_FDCWD, descriptorPath, seenBy } from './resolve-path.ts';
import { addressOfConnect } from './socket-calls.ts';

const AF_UNIX = 1;
/** A remote host's name is often looked up through a resolver on this machine. */
const DNS_PORT = 53;

/** null for an abstract socket, which has no file. */
function socketPath(thread: number, name: Buffer) {
  if (name[0] === 0) return null;
  const path = nameFromBytes(name.includes(0) ? name.subarray(0, name.indexOf(0)) : name);
  return path.startsWith('/') ? path : `${descriptorPath(thread, AT_FDCWD)}/${path}`;
}

function isSocket(thread: number, name: Buffer) {
  const path = socketPath(thread, name);
  return path === null || !!statSync(systemPath(seenBy(thread, path)), { throwIfNoEntry: false })?.isSocket();
}

/** The file that a stopped `connect` names, if any. */
export function socketFileOf(connect: Notification): string | null {
  const address = addressOfConnect(connect);
  return address.readUInt16LE() === AF_UNIX ? socketPath(connect.thread, address.subarray(2)) : null;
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
