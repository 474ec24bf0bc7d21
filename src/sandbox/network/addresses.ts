import { BlockList, isIPv6, SocketAddress } from 'node:net';
import { networkInterfaces } from 'node:os';

export interface Endpoint {
  address: string;
  port: number;
}

export const [AF_INET, AF_INET6] = [2, 10];

/** From 4 or 16 bytes, as Node spells it. An IPv4 address inside an IPv6 one is given as itself. */
export function addressFromBytes(bytes: Buffer): string {
  if (bytes.length === 4) return bytes.join('.');
  const groups = bytes.toString('hex').match(/.{4}/g)!.join(':');
  return new SocketAddress({ address: groups, family: 'ipv6' }).address.replace(/^::ffff:(?=\d+\.)/, '');
}

export function addressBytes(address: string): Buffer {
  if (!isIPv6(address)) return Buffer.from(address.split('.').map(Number));
  const [head, tail] = new URL(`http://[${address}]`).hostname
    .slice(1, -1)
    .split('::')
    .map((part) => (part.match(/[^:]+/g) ?? []).map((group) => group.padStart(4, '0')).join(''));
  return Buffer.from(head!.padEnd(32 - (tail?.length ?? 0), '0') + (tail ?? ''), 'hex');
}

/** Reads a `struct sockaddr`. null if it is not an Internet address. */
export function endpointFromBytes(bytes: Buffer): Endpoint | null {
  const family = bytes.length >= 8 && bytes.readUInt16LE();
  if (family !== AF_INET && (family !== AF_INET6 || bytes.length < 24)) return null;
  const address = addressFromBytes(family === AF_INET ? bytes.subarray(4, 8) : bytes.subarray(8, 24));
  return { address, port: bytes.readUInt16BE(2) };
}

export function endpointBytes({ address, port }: Endpoint): Buffer {
  const isV6 = isIPv6(address);
  const bytes = Buffer.alloc(isV6 ? 28 : 16);
  bytes.writeUInt16LE(isV6 ? AF_INET6 : AF_INET);
  bytes.writeUInt16BE(port, 2);
  addressBytes(address).copy(bytes, isV6 ? 8 : 4);
  return bytes;
}

/** Where a client reaches a server that listens on `address`. */
export const reachableAt = (address: string) => ({ '0.0.0.0': '127.0.0.1', '::': '::1' })[address] ?? address;

/** Whole subnets count, since containers and virtual machines have addresses of their own in them. */
export function isLocal(address: string): boolean {
  const local = new BlockList();
  local.addSubnet('127.0.0.0', 8);
  local.addAddress('0.0.0.0');
  local.addSubnet('::', 127, 'ipv6');
  for (const each of Object.values(networkInterfaces()).flatMap((all) => all ?? []))
    local.addSubnet(each.address, Number(each.cidr?.split('/')[1]), each.family === 'IPv4' ? 'ipv4' : 'ipv6');
  return local.check(address, isIPv6(address) ? 'ipv6' : 'ipv4');
}
