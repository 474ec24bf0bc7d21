// Questions and orders to the kernel about one network namespace: that of the socket which carries them.
import { readFileSync, readSync, writeSync } from 'node:fs';
import { ifPresent } from '../../platform/real-path.ts';
import { systemError } from '../../platform/libc.ts';
import { addressBytes, addressFromBytes, AF_INET, AF_INET6, type Endpoint } from './addresses.ts';

export const [AF_NETLINK, NETLINK_ROUTE, NETLINK_SOCK_DIAG] = [16, 0, 4];
const [REQUEST, ACK, REPLACE, DUMP, CREATE] = [1, 4, 0x100, 0x300, 0x400];
const [ERROR, DONE, HEADER] = [2, 3, 16];
const received = Buffer.alloc(32768);

/** Sends one message, and gives the bodies of the answers. */
function exchange(socket: number, type: number, flags: number, body: Buffer): Buffer[] {
  const message = Buffer.concat([Buffer.alloc(HEADER), body]);
  message.writeUInt32LE(message.length);
  message.writeUInt16LE(type, 4);
  message.writeUInt16LE(REQUEST | flags, 6);
  writeSync(socket, message);
  for (const answers: Buffer[] = []; ;) {
    const end = readSync(socket, received);
    for (let at = 0; at < end; at += (received.readUInt32LE(at) + 3) & ~3) {
      const answer = received.subarray(at + HEADER, at + received.readUInt32LE(at));
      if (![ERROR, DONE].includes(received.readUInt16LE(at + 4))) answers.push(Buffer.from(answer));
      else if (answer.readInt32LE() < 0) throw systemError('netlink', -answer.readInt32LE());
      else return answers;
    }
  }
}

/** Makes an address one of the namespace's own, as `ip route add local ADDRESS dev lo` does. */
export function addLocalAddress(socket: number, address: string): void {
  const [NEW_ROUTE, TABLE_LOCAL, BOOT, SCOPE_HOST, TYPE_LOCAL] = [24, 255, 3, 254, 2];
  const [DESTINATION, DEVICE, LOOPBACK] = [1, 4, 1];
  const bytes = addressBytes(address);
  const family = bytes.length === 4 ? AF_INET : AF_INET6;
  const route = [family, 8 * bytes.length, 0, 0, TABLE_LOCAL, BOOT, SCOPE_HOST, TYPE_LOCAL, 0, 0, 0, 0];
  const attributes = [8, 0, DEVICE, 0, LOOPBACK, 0, 0, 0, 4 + bytes.length, 0, DESTINATION, 0, ...bytes];
  exchange(socket, NEW_ROUTE, ACK | CREATE | REPLACE, Buffer.from([...route, ...attributes]));
}

/** The TCP listeners in the network of process `pid`, which is that of `socket`. */
export function listeners(socket: number | undefined, pid: number): Endpoint[] {
  const [BY_FAMILY, TCP, LISTEN] = [20, 6, 10];
  const ask = (family: number) => {
    const question = Buffer.alloc(56);
    question.set([family, TCP]);
    question.writeUInt32LE(1 << LISTEN, 4);
    return exchange(socket!, BY_FAMILY, DUMP, question).map((answer) => ({
      address: addressFromBytes(answer.subarray(8, family === AF_INET ? 12 : 24)),
      port: answer.readUInt16BE(4),
    }));
  };
  return ifPresent(() => [AF_INET, AF_INET6].flatMap(ask)) ?? listenersInProc(pid);
}

/** For a kernel without `tcp_diag`. It takes a hundred times as long. */
function listenersInProc(pid: number): Endpoint[] {
  const tables = ['tcp', 'tcp6'].map((name) => ifPresent(() => readFileSync(`/proc/${pid}/net/${name}`)));
  return [...tables.join('\n').matchAll(/^ *\d+: (\w+):(\w+) \S+ 0A /gm)].map(([, address, port]) => ({
    address: addressFromBytes(Buffer.from(address!, 'hex').swap32()),
    port: Number.parseInt(port!, 16),
  }));
}
