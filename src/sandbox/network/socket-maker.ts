// Makes a socket in another network namespace.
import { closeSync, fstatSync } from 'node:fs';
import { checked, fixedBuffer, koffi, libc } from '../../platform/libc.ts';
import { runInNamespace } from '../run-in-namespace.ts';

const socketpair = libc.func('int socketpair(int, int, int, void *)');
const recvmsg = libc.func('long recvmsg(int, void *, int)');
const ioctl = libc.func('int ioctl(int, ulong, void *)');

const [AF_UNIX, SOCK_DGRAM, SOCK_CLOEXEC, SOL_SOCKET, SCM_RIGHTS] = [1, 2, 0o2000000, 1, 1];
const [MSG_DONTWAIT, MSG_CMSG_CLOEXEC, SIOCGSKNS] = [0x40, 0x40000000, 0x894c];

/** A `msghdr` with no data, followed by the `cmsghdr` that carries one descriptor. */
const message = fixedBuffer(80);
const [CONTROL, DESCRIPTOR] = [56, 72];
const channel = new Int32Array(fixedBuffer(8).buffer);
checked('socketpair', socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, channel));

/** `namespace` is a descriptor of `/proc/PID/ns/net`. */
export function socketIn(namespace: number, domain: number, type: number, protocol = 0): number {
  message.fill(0).writeBigUInt64LE(koffi.address(message) + BigInt(CONTROL), 32);
  message.writeUInt32LE(24, 40);
  message.writeUInt32LE(20, CONTROL);
  message.writeInt32LE(SOL_SOCKET, CONTROL + 8);
  message.writeInt32LE(SCM_RIGHTS, CONTROL + 12);
  // Results are lost, so descriptor 0 is freed for the socket.
  runInNamespace(namespace, [
    ['close', 0],
    ['socket', domain, type, protocol],
    ['sendmsg', channel[1]!, koffi.address(message)],
  ]);
  checked('socket', recvmsg(channel[0], message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC));
  // With no room for another descriptor, the message comes without it.
  if (message.readUInt32LE(40) === 0) throw new Error('Too many files are open.');
  const socket = message.readInt32LE(DESCRIPTOR);
  if (belongsTo(socket, namespace)) return socket;
  closeSync(socket);
  throw new Error("The sandbox's network could not be entered.");
}

function belongsTo(socket: number, namespace: number) {
  const actual = ioctl(socket, SIOCGSKNS, null);
  if (actual < 0) return false;
  const isSame = fstatSync(actual).ino === fstatSync(namespace).ino;
  closeSync(actual);
  return isSame;
}
