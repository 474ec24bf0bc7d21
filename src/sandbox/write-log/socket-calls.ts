// The calls that a child's private network must know of before they happen.
import { closeSync } from 'node:fs';
import { ifPresent } from '../../platform/real-path.ts';
import { endpointFromBytes } from '../network/addresses.ts';
import { SOCKET_CALLS } from './calls.ts';
import { architecture, copyDescriptor, type Notification, readMemory, tcpSocketName } from './kernel.ts';
import type { SocketCall } from './messages.ts';
import { processOf } from './resolve-path.ts';

const LONGEST_ADDRESS = 128;

/** The `struct sockaddr` of a stopped `connect`. */
export const addressOfConnect = (connect: Notification) =>
  readMemory(connect.thread, connect.pointer(1), Math.min(connect.int(2) >>> 0, LONGEST_ADDRESS));

/** Where the call's socket is bound. null unless it is a TCP socket. */
function boundTo(notification: Notification) {
  const socket = copyDescriptor(processOf(notification.thread), notification.int(0));
  const name = tcpSocketName(socket);
  closeSync(socket);
  return name && endpointFromBytes(name);
}

/** Undefined for a call that concerns no TCP connection, and for one that will fail by itself. */
export const decodeSocketCall = (notification: Notification): SocketCall | undefined =>
  ifPresent(() => {
    const { listen, socket } = SOCKET_CALLS[architecture];
    const { thread } = notification;
    if (notification.number === socket) return { name: 'lookup' };
    if (notification.number === listen) {
      const at = boundTo(notification);
      return at ? { name: 'listen', thread, ...at } : undefined;
    }
    const to = endpointFromBytes(addressOfConnect(notification));
    return to && boundTo(notification) ? { name: 'connect', thread, ...to } : undefined;
  });
