import { readFileSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { ifPresent, realPath, statIfPresent } from '../../platform/real-path.ts';
import type { Rules } from './rules.ts';

export function dockerSocket(): string {
  return /^unix:\/\/(.+)/.exec(process.env.DOCKER_HOST ?? '')?.[1] ?? '/var/run/docker.sock';
}

/** A socket connects even through a read-only mount, so each one in view is covered. The project's own stay. */
export function hideSockets(rules: Rules, named: string[]): void {
  const bound = ifPresent(() => readFileSync('/proc/net/unix', 'utf8')) ?? '';
  const given = [process.env.SSH_AUTH_SOCK ?? '', dockerSocket()];
  for (const path of new Set([...given, ...named, ...(bound.match(/(?<=\d )\/.*$/gm) ?? [])])) {
    const real = isAbsolute(path) && statIfPresent(path)?.isSocket() && realPath(path);
    if (!real) continue;
    const { access, subject, path: decidedAt } = rules.at(real);
    if (access === 'hidden' || access === 'scratch' || (subject === 'allowed' && decidedAt === real))
      continue;
    if (subject !== 'workspace' || given.includes(path)) rules.set(real, 'hidden', 'socket');
  }
}
