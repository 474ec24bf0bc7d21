import { homedir } from 'node:os';
import { dirname } from 'node:path';
import { foldersUpward, foldName, isInside } from '../../platform/paths.ts';
import { realPath, statIfPresent } from '../../platform/real-path.ts';
import { sentence } from '../../platform/sentence.ts';

/** `scratch` is an empty, writable folder of the child's own, which goes when the child does. */
export type Access = 'write' | 'read' | 'hidden' | 'scratch';

export type Subject =
  | 'system'
  | 'temp'
  | 'workspace'
  | 'git'
  | 'cache'
  | 'agent'
  | 'settings'
  | 'credentials'
  | 'login'
  | 'socket'
  | 'chimera'
  | 'allowed';

/** The patterns match a value's keys, joined by spaces. */
export interface AnswerFile {
  /** Of the copy, in the agent's folder. */
  name: string;
  /** The user's own file, where that is not in the folder. */
  original?: string;
  /** Harmless anywhere, so saved in the user's own file, which must be JSON. */
  saved?: RegExp;
  /**
   * Remembered for the workspace's sandboxes alone. Trust in a folder switches its hooks on, and nothing tells
   * the user's answer from the agent's own write.
   */
  inside?: RegExp;
  /** What the agent's own sandbox needs inside ours. Without mounts it cannot start, so it is switched off. */
  nesting?: Partial<Record<'withMounts' | 'withoutMounts', { keys: string[]; value: unknown }>>;
}

/** What reaches the real folder from an agent's stand-in for it. */
export interface Mirror {
  /** JSON files that are copied both ways whenever they change. */
  logins: string[];
  answers: AnswerFile[];
  /** A folder for the logins that all sandboxed children share, so that they also share the lock on a refresh. */
  sharedLogins?: string;
}

/** What a child may do with a path and all below it, unless a deeper rule says otherwise. */
export interface Rule {
  path: string;
  access: Access;
  subject: Subject;
  /** What the child finds at `path`, where that is not the host's own file. */
  source?: string;
  /** The child finds a link to this path, where the rules for that path apply. */
  linkTo?: string;
  /** The child finds a file with this text instead. */
  text?: string;
  /** The folder, or an empty file, is made if it is missing, since nothing can be mounted otherwise. */
  create?: boolean | 'file';
  /** A scratch folder that stands in for an agent's state. */
  mirror?: Mirror;
  /** Where nothing can be mounted, this variable leads to a stand-in. `shared` folders in it are the real ones. */
  redirect?: { variable: string; namesParent?: boolean; shared?: string[] };
  /** A file of the real folder that is copied into `source` whenever it is newer. */
  seed?: string;
  /** A file in a mirrored folder, of which the child gets a throwaway copy. */
  copied?: boolean;
  /** The hidden folder whose link leads here. Allowing that folder opens this too. */
  linkedFrom?: string;
}

/** Changes a file on its way to a child, and back. */
export interface TextSwap {
  /** Takes note of the keys in a new text of one of the user's files, named by its real path. */
  learn(file: string, text: string): void;
  toChild(text: string): string;
  /** For a parsed value, which lies at `keys` in its file. `own` is what the user's file has there. */
  fromChild(value: unknown, own: unknown, keys: string[]): unknown;
}

const key = (path: string) => (process.platform === 'linux' ? path : foldName(path));

/** The one table behind the mounts, the macOS profile, the file rules and the allow lines. */
export class Rules {
  /** Set in the sandbox alone, to steer a program to a folder that it can write. */
  readonly variables: Record<string, string> = {};
  readonly #byPath = new Map<string, Rule>();
  readonly #settingsByFolded = new Map<string, string>();
  readonly #guards = new Map<string, ((path: string) => boolean)[]>();
  readonly #checkedTexts = new Map<string, string>();

  /** Replaces any rule for the same path. Links are resolved, unless the rule has a source of its own. */
  set(path: string, access: Access, subject: Subject, more?: Partial<Rule>): void {
    const real = more?.source ? path : realPath(path);
    if (!real) return;
    this.#byPath.set(key(real), { path: real, access, subject, ...more });
    if (subject === 'settings') this.#settingsByFolded.set(foldName(real), key(real));
  }

  /** Brings a path back into an emptied folder, read-only. A link stays a link, so it uncovers nothing. */
  show(path: string, subject: Subject): void {
    const real = realPath(path);
    if (real) this.set(path, 'read', subject, { source: path, linkTo: real === path ? undefined : real });
  }

  /** Only ever takes away, so that a link planted at `path` cannot uncover what it points to. */
  protect(path: string, subject: Subject): void {
    const real = realPath(path);
    if (real && this.at(real).access === 'write') this.set(real, 'read', subject);
  }

  /** Hides where a link in a hidden folder leads, as into a repository of dotfiles. Programs stay. */
  hideTarget(link: string, workspace: string): void {
    const [real, folder] = [realPath(link), realPath(dirname(link))];
    const stat = real && statIfPresent(real);
    if (!stat || !folder || !['system', 'temp'].includes(this.at(real).subject)) return;
    const wanted = [workspace, homedir()].some((path) => isInside(real, path)) || isInside(workspace, real);
    if (!wanted && (stat.isDirectory() || (stat.isFile() && !(stat.mode & 0o111))))
      this.set(real, 'hidden', this.at(folder).subject, { linkedFrom: folder });
  }

  /** Names the files of a folder that may gain a secret while a child runs, also those that are yet to be made. */
  guard(folder: string, test: (path: string) => boolean): void {
    const real = realPath(folder);
    if (real) this.#guards.set(real, [...(this.#guards.get(real) ?? []), test]);
  }

  /** Guards one file. In a private folder the child gets a copy with `text`, in which no secret was found. */
  guardFile(path: string, text: string): void {
    const real = realPath(path);
    if (!real) return;
    this.guard(dirname(real), (each) => each === real);
    // Where nothing was read, the file may have been made since.
    if (text || statIfPresent(real)?.size === 0) this.#checkedTexts.set(real, text);
  }

  guardedFolders = () => [...this.#guards.keys()];
  isGuarded = (path: string) => this.#guards.get(dirname(path))?.some((test) => test(path)) ?? false;
  checkedText = (path: string) => this.#checkedTexts.get(path);

  /** The rule that decides a real path. */
  at(path: string): Rule {
    for (let folder = key(path); ; folder = dirname(folder)) {
      const rule = this.#byPath.get(folder);
      if (rule) return rule;
      if (dirname(folder) === folder) return { path: folder, access: 'read', subject: 'system' };
    }
  }

  /** As `at`, but settings also go by other spellings: where case does not count, a new `.MCP.json` is `.mcp.json`. */
  forWriting(path: string): Rule {
    const rule = this.at(path);
    for (const folder of foldersUpward(path)) {
      if (key(folder) === key(rule.path)) break;
      const namesake = this.#byPath.get(this.#settingsByFolded.get(foldName(folder)) ?? '');
      if (namesake?.subject === 'settings') return namesake;
    }
    return rule;
  }

  drop(folder: string, test: (rule: Rule) => boolean): void {
    for (const [name, rule] of this.#byPath)
      if (test(rule) && isInside(folder, rule.path)) this.#byPath.delete(name);
  }

  /** Each rule comes after those that enclose it. */
  list = () => [...this.#byPath.values()].sort((a, b) => a.path.length - b.path.length);
}

const DESCRIPTIONS: Partial<Record<Subject, string>> = {
  settings: sentence`settings that run code later, outside the sandbox`,
  credentials: 'credentials',
  login: sentence`another agent's login and history`,
  socket: sentence`a socket or state of a host service`,
  chimera: sentence`Chimera's own files`,
};

export const describeRule = ({ subject }: Rule) =>
  DESCRIPTIONS[subject] ?? sentence`files outside the workspace`;
