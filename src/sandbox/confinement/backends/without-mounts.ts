// Seatbelt and Landlock can only allow or refuse a path. Where bubblewrap would mount something else there, the child
// gets a folder of links or a cleaned copy instead, and a variable that leads to it.
import { existsSync, mkdirSync, mkdtempSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { isInside } from '../../../platform/paths.ts';
import { ifPresent, realPath, smallFileText } from '../../../platform/real-path.ts';
import type { Confinement } from './backend.ts';
import { childFolder, inHome, inXdg, removeFolder, sandboxStore } from '../home-folders.ts';
import { type Rule, Rules } from '../rules.ts';
import { hideSockets } from '../sockets.ts';
import { mirrorState } from '../agents/state-stand-in.ts';

export interface PlainRules {
  /** No rule in it is `scratch`, or has a source or a text. */
  rules: Rules;
  env: Record<string, string>;
  cleanUp(): void;
}

const OPENCODE_IGNORES = ['node_modules', 'package.json', 'package-lock.json', 'bun.lock', '.gitignore'];

/** The files that each variable takes the place of, in the order in which they are read. */
const cleanedFiles = (): Record<string, string[]> => ({
  GIT_CONFIG_GLOBAL: process.env.GIT_CONFIG_GLOBAL
    ? []
    : [inXdg('CONFIG', 'git/config'), inHome('.gitconfig')],
  [process.env.npm_config_userconfig ? 'npm_config_userconfig' : 'NPM_CONFIG_USERCONFIG']: [
    process.env.npm_config_userconfig || process.env.NPM_CONFIG_USERCONFIG || inHome('.npmrc'),
  ],
  PIP_CONFIG_FILE: [inXdg('CONFIG', 'pip/pip.conf')],
  UV_CONFIG_FILE: [inXdg('CONFIG', 'uv/uv.toml')],
  WGETRC: [process.env.WGETRC || inHome('.wgetrc')],
  CONDARC: [inHome('.condarc')],
});

export function withoutMounts({ rules: given, workspace, agent }: Confinement): PlainRules {
  const rules = new Rules();
  const own = childFolder();
  const temp = realpathSync(mkdtempSync(join(tmpdir(), 'chimera-')));
  const env: Record<string, string> = { ...given.variables, TMPDIR: temp, CLAUDE_CODE_TMPDIR: temp };
  // Codex's adapter takes its sandbox from the mode, and not from the settings.
  if (agent === 'codex') env.INITIAL_AGENT_MODE = process.env.INITIAL_AGENT_MODE ?? 'agent-full-access';
  // OpenCode will not start if it has to make this file and cannot.
  if (agent === 'opencode')
    ifPresent(() =>
      writeFileSync(inXdg('CONFIG', 'opencode/.gitignore'), OPENCODE_IGNORES.join('\n'), { flag: 'wx' }),
    );
  const closers = [() => [own, temp].forEach(removeFolder)];
  const all = given.list();

  for (const { path, access, subject, source = path, text, linkTo, redirect } of all) {
    const isElsewhere = access === 'write' && source !== path;
    if (isElsewhere || (access === 'read' && subject === 'agent' && source !== path))
      rules.set(source, access, subject);
    // A link decides nothing. A folder with no variable to lead away from it stays as the one around it.
    if (linkTo || (isElsewhere && !redirect) || (text !== undefined && access === 'read')) continue;
    if (access === 'scratch' && subject === 'socket') rules.set(path, 'hidden', subject);
    else if (access === 'scratch') rules.set(path, path === realPath('/tmp') ? 'write' : 'read', subject);
    else rules.set(path, redirect ? 'read' : access, subject);
  }

  for (const rule of all) {
    const { path, source = path, subject, redirect, mirror } = rule;
    if (!redirect) continue;
    const inside = all.filter((each) => each !== rule && isInside(path, each.path));
    let folder = source;
    if (mirror) {
      const copies = inside.filter(({ copied }) => copied).map((each) => each.source ?? each.path);
      const made = mirrorState(path, mirror, copies, { workspace, hasMounts: false });
      closers.push(made.close);
      folder = made.folder;
    } else if (source === path) folder = sandboxStore('stand-ins', redirect.variable);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    folder = realpathSync(folder);
    const shared = (redirect.shared ?? []).map((name): Rule => ({
      path: join(path, name),
      access: 'write',
      subject,
    }));
    for (const each of shared)
      ifPresent(() => (mkdirSync(each.path, { recursive: true }), rules.set(each.path, 'write', subject)));
    for (const each of [...shared, ...inside])
      if (!each.copied && each.access !== 'hidden' && each.access !== 'scratch') link(each, path, folder);
    // Agents lock a name beside their folder.
    rules.set(mirror ? dirname(folder) : folder, 'write', subject);
    for (const [name, value] of Object.entries(env))
      if (isInside(path, value) && value.startsWith('/')) env[name] = join(folder, relative(path, value));
    env[redirect.variable] = redirect.namesParent ? dirname(folder) : folder;
  }

  for (const [variable, files] of Object.entries(cleanedFiles())) {
    const cleaned = files.map((file) => given.at(realPath(file) ?? file).text);
    if (cleaned.every((text) => text === undefined)) continue;
    const texts = files.map((file, index) => {
      const text = cleaned[index] ?? smallFileText(file);
      return variable === 'GIT_CONFIG_GLOBAL' ? withAbsoluteIncludes(text, dirname(file)) : text;
    });
    env[variable] = join(own, `${variable}-${basename(files.at(-1)!)}`);
    writeFileSync(env[variable], texts.join('\n'));
    rules.set(env[variable], 'read', 'system');
  }
  // pnpm takes its locks in the runtime folder, and the real one is closed for its sockets.
  const runtime = process.env.XDG_RUNTIME_DIR && realPath(process.env.XDG_RUNTIME_DIR);
  if (runtime && given.at(runtime).access === 'scratch') {
    env.XDG_RUNTIME_DIR = join(temp, 'run');
    mkdirSync(env.XDG_RUNTIME_DIR, { mode: 0o700 });
    for (const rule of all)
      if (rule.subject === 'allowed' && isInside(runtime, rule.path))
        link(rule, runtime, env.XDG_RUNTIME_DIR);
  }
  // The host's sockets in /tmp, such as the ssh agent's, are in view again.
  hideSockets(rules, []);
  rules.set(temp, 'write', 'allowed');
  return { rules, env, cleanUp: () => closers.forEach((close) => close()) };
}

/** Children write in a stand-in, so nothing is made through a link that is already there. */
function link({ path, source = path }: Rule, original: string, standIn: string) {
  const name = join(standIn, relative(original, path));
  if (!existsSync(source) || realPath(dirname(name)) !== dirname(name)) return;
  ifPresent(() => {
    mkdirSync(dirname(name), { recursive: true });
    symlinkSync(source, name);
  });
}

/** Git takes a relative include from the folder of the file that names it. */
const withAbsoluteIncludes = (text: string, folder: string) =>
  text.replace(/^\s*\[include[^\]]*\][^[]*/gim, (section) =>
    section.replace(
      /^(\s*path\s*=\s*)"?([^\s"~/][^"\r\n#;]*)"?/gim,
      (_, key: string, path: string) => key + JSON.stringify(resolve(folder, path.trim())),
    ),
  );
