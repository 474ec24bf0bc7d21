// A server on this machine, such as Docker's daemon, can write to the workspace for a child, and no filter sees that.
import { statSync } from 'node:fs';
import { BlockList } from 'node:net';
import { networkInterfaces } from 'node:os';
import { nameFromBytes, systemPath } from '../../snapshots/names.ts';
import { type Notification, readMemory } from './kernel.ts';
import { seenBy } from './resolve-path.ts';

const [AF_UNIX, AF_INET, AF_INET6] = [1, 2, 10];
const LONGEST_ADDRESS = 128;
/** A remote host's name is often looked up through a resolver on this machine. */
const DNS_PORT = 53;

/** Whole subnets count, since containers and virtual machines have addresses of their own in them. */
function isLocal(address: string, family: 'ipv4' | 'ipv6') {
  const local = new BlockList();
  local.addSubnet('127.0.0.0', 8);
  local.addAddress('0.0.0.0');
  local.addSubnet('::', 127, 'ipv6');
  for (const each of Object.values(networkInterfaces()).flatMap((all) => all ?? []))
    local.addSubnet(each.address, Number(each.cidr?.split('/')[1]), each.family === 'IPv4' ? 'ipv4' : 'ipv6');
  return local.check(address, family);
}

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
    const address = readMemory(
      connect.thread,
      connect.pointer(1),
      Math.min(connect.int(2) >>> 0, LONGEST_ADDRESS),
    );
    const family = address.readUInt16LE();
    if (family === AF_UNIX) return isSocket(connect.thread, address.subarray(2));
    if ((family !== AF_INET && family !== AF_INET6) || address.readUInt16BE(2) === DNS_PORT) return false;
    return family === AF_INET
      ? isLocal(address.subarray(4, 8).join('.'), 'ipv4')
      : isLocal(address.toString('hex', 8, 24).match(/.{4}/g)!.join(':'), 'ipv6');
  } catch {
    return true;
  }
}
