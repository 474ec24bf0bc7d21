import { existsSync, readFileSync } from 'node:fs';
import { quoteArgument } from '../../../platform/argv.ts';
import { ifPresent, realPath } from '../../../platform/real-path.ts';
import { sentence } from '../../../platform/sentence.ts';

const PROFILE = '/etc/apparmor.d/chimera-bwrap';
const INSTALLERS = {
  'usr/bin/apt-get': 'apt-get install -y',
  'usr/bin/dnf': 'dnf install -y',
  'usr/bin/pacman': 'pacman -S',
  'usr/bin/zypper': 'zypper install',
  'sbin/apk': 'apk add',
};

/** What to run so that bubblewrap starts on this machine. `program` is undefined where it is not installed. */
export function enablingAdvice(program: string | undefined, root = '/'): string {
  const setting = (name: string) =>
    ifPresent(() => readFileSync(`${root}proc/sys/${name.replace('.', '/')}`, 'latin1').trim());
  const sudo = process.getuid!() === 0 ? '' : 'sudo ';
  const inContainer = ['.dockerenv', 'run/.containerenv'].some((name) => existsSync(root + name));
  const commands: string[] = [];
  if (!program) {
    const [, install = 'apt-get install -y'] =
      Object.entries(INSTALLERS).find(([file]) => existsSync(root + file)) ?? [];
    commands.push(`${sudo}${install} bubblewrap`);
  }
  if (!inContainer && setting('kernel.apparmor_restrict_unprivileged_userns') === '1') {
    const path = JSON.stringify((program && realPath(program)) || '/usr/bin/bwrap');
    const profile = `abi <abi/4.0>, profile chimera-bwrap ${path} flags=(unconfined) { userns, }`;
    commands.push(
      `echo ${quoteArgument(profile)} | ${sudo}tee ${PROFILE}`,
      `${sudo}apparmor_parser -r ${PROFILE}`,
    );
  }
  for (const [name, value] of Object.entries({
    'kernel.unprivileged_userns_clone': 1,
    'user.max_user_namespaces': 15000,
  }))
    if (!inContainer && setting(name) === '0')
      commands.push(
        `echo ${name}=${value} | ${sudo}tee -a /etc/sysctl.d/60-user-namespaces.conf`,
        `${sudo}sysctl --system`,
      );

  if (commands.length > 0) return sentence`For the full sandbox, run: \`${commands.join(' && ')}\``;
  return inContainer
    ? 'For the full sandbox, start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`.'
    : 'It needs user namespaces: allow them for bwrap (AppArmor, sysctl) or for this container.';
}
