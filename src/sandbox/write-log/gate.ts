// Holds each stopped call against the sandbox's rules. Mounts or Landlock do the refusing; this sees it coming, so
// that the receipt and the program can be told.
import { accessSync, constants, openSync } from 'node:fs';
import { constants as system } from 'node:os';
import { basename, dirname, normalize } from 'node:path';
import { quoteArgument } from '../../platform/argv.ts';
import { systemCode } from '../../platform/errors.ts';
import { ifPresent } from '../../platform/real-path.ts';
import { narrowestPath, type Need } from '../confinement/narrowest-path.ts';
import type { Attempt, Located } from './decode-call.ts';
import type { Notification } from './kernel.ts';
import { socketFileOf } from './local-connections.ts';
import type { GateRule, GateRules, Report } from './messages.ts';
import { lstatOf, type Place, type Root } from './places.ts';
import { seenBy, withoutLinks } from './resolve-path.ts';
import { tellProgram } from './write-to-stderr.ts';

const MAX_REPORTS = 200;
const KERNEL_FOLDERS = /^\/(dev|proc|sys)(\/|$)/;
/** Programs try these on the way, and do as well without. */
const OPTIONAL =
  /\/(__pycache__|fontconfig|chromium\/extensions|\.?pki|\.config\/go|\.cargo\/\.global-cache[\w-]*|\.claude(\.json)?\.lock)(\/|$)/;
/** Below a temp folder: a file at the top that is no program's own, or a document one folder down. */
const RESULT =
  /^(?!tmp|\.)[^/]+\.(?!(lock|pid|sock|tmp|so|node|o|s|res|swp)$)[a-z]\w{0,4}$|^(?!\.)[^/]+\/[^/]+\.(md|html|pdf|csv|patch|diff|png|svg)$/i;

export class Gate {
  readonly #given: GateRules;
  readonly #rules: Map<string, GateRule>;
  readonly #roots: Root[];
  readonly #report: (report: Report) => void;
  readonly #folders = new Map<string, number | undefined>();
  readonly #refused = new Set<string>();
  #told = '';

  constructor(given: GateRules, roots: Root[], report: (report: Report) => void) {
    this.#given = given;
    this.#rules = new Map(given.rules.map((rule) => [rule.path, rule]));
    this.#roots = roots;
    this.#report = report;
  }

  /** The error with which the call must fail, 0 to let it go on, or `config` for a rename over a git config. */
  judge(attempt: Attempt): number | 'config' {
    const { effect, at, to, from } = attempt;
    const other = to ?? from;
    // The log follows no file into or out of a root. Where each is a mount, the kernel answers the same.
    if (!this.#given.hasMounts && other && this.#rootOf(at.target) !== this.#rootOf(other.target))
      return system.errno.EXDEV;
    if (
      to?.target &&
      at.target?.onHost === `${to.target.onHost}.lock` &&
      this.#rules.get(this.#named(to))?.isGitConfig
    )
      return 'config';
    for (const operand of [at, other]) {
      const errno = operand && this.#judgePath(attempt, operand, effect === 'rename' || effect === 'remove');
      if (errno) return errno;
    }
    return 0;
  }

  #rootOf = (target: Place | null) =>
    target &&
    this.#roots.find(({ onHost }) => target.onHost === onHost || target.onHost.startsWith(`${onHost}/`));

  inSandbox(place: Place) {
    const root = this.#rootOf(place)!;
    return root.inSandbox + place.onHost.slice(root.onHost.length);
  }

  /** Outside the roots it may still have links. */
  #named = ({ target, absolute }: Located) => (target ? this.inSandbox(target) : normalize(absolute));

  /** Landlock guards a socket only from its version 9. */
  hidesSocket(connect: Notification): boolean {
    const named = !this.#given.hasMounts && socketFileOf(connect);
    const path = named && withoutLinks(connect.thread, named);
    return !!path && this.#ruleAt(path).access === 'hidden';
  }

  refuseConfig(thread: number, config: Place) {
    this.#refuse(thread, this.inSandbox(config), 'file');
  }

  #ruleAt(path: string): GateRule {
    for (let folder = path; folder; folder = folder.slice(0, folder.lastIndexOf('/'))) {
      const rule = this.#rules.get(folder);
      if (rule) return rule;
    }
    return this.#rules.get('/') ?? { path: '/', access: 'read', subject: 'system' };
  }

  #judgePath(attempt: Attempt, operand: Located, takesName: boolean): number {
    const { thread, effect } = attempt;
    const named = this.#named(operand);
    const first = this.#ruleAt(named);
    if (first.access === 'scratch') {
      if (effect === 'open' || operand === attempt.to) this.#noteResult(thread, named, first);
      return 0;
    }
    // As with a mount point, nothing else can take the place of a folder around read-only settings.
    if (takesName && operand.target && first.path === named && first.access === 'write')
      return this.#given.hasMounts ? 0 : system.errno.EBUSY;
    const leavesRoot = !operand.target && (first.subject === 'workspace' || first.subject === 'git');
    if ((first.access === 'write' && !leavesRoot) || KERNEL_FOLDERS.test(named)) return 0;

    const seen = operand.target ? named : resolved(thread, operand);
    if (!seen || KERNEL_FOLDERS.test(seen)) return 0;
    const path = seen.replace(/\/\.host(?=\/)/, '');
    const rule = this.#ruleAt(path);
    if (rule.access === 'write' || rule.access === 'scratch') return 0;
    const stat = lstatOf(seenBy(thread, seen));
    const isNew = operand === attempt.at ? attempt.exclusive : false;
    const makes = isNew || attempt.creates || operand === attempt.to;
    // Such a call fails, or does no harm, wherever it is made.
    if (stat ? isNew || (effect === 'open' && !stat.isFile()) : !makes) return 0;

    const problem = writeProblem(
      seenBy(thread, stat && (!takesName || rule.path === path) ? seen : dirname(seen)),
    );
    // A mount on a file is lost when the host replaces that file.
    const isOurs = !problem && (!this.#given.hasMounts || (rule.subject === 'settings' && !!operand.target));
    if (problem !== 'EROFS' && !isOurs) return 0;
    const isMinor = effect === 'touch' || (effect === 'modify' && !stat?.isFile()) || OPTIONAL.test(path);
    const need = attempt.makesFolder ? 'folder' : takesName || isNew ? 'entry' : 'file';
    // An agent tidies its own folder all the time. Only its instructions and skills are worth a line.
    const isUpkeep = rule.subject === 'agent' && !path.endsWith('.md');
    if (!isMinor && !isUpkeep && operand !== attempt.from) this.#refuse(thread, path, need);
    return isOurs ? system.errno.EROFS : 0;
  }

  /** Tells the main thread, and the program that made the call. */
  #refuse(thread: number, path: string, need: Need) {
    if (this.#refused.size >= MAX_REPORTS) return;
    const opening = narrowestPath(path, need, this.#ruleAt(path), this.#given);
    if (!this.#refused.has(path)) this.#report({ type: 'refused', path, opening });
    this.#refused.add(path);
    const told = `${thread} ${opening?.path}`;
    if (told === this.#told) return;
    this.#told = told;
    const advice = opening
      ? `If the task needs it, ask the user for: --allow-write ${quoteArgument(opening.path)}`
      : 'Use a path in the workspace.';
    tellProgram(thread, `chimera: the sandbox keeps ${path} read-only. ${advice}`);
  }

  /** A descriptor keeps the child's private folder alive after the child. */
  #noteResult(thread: number, path: string, rule: GateRule) {
    const below = path.slice(rule.path.length + 1);
    const isResult =
      rule.subject === 'temp' ? RESULT.test(below) : rule.subject === 'agent' && /^[^/]+\.md$/.test(below);
    if (!isResult) return;
    if (this.#folders.get(rule.path) === undefined)
      this.#folders.set(
        rule.path,
        ifPresent(() => openSync(seenBy(thread, rule.path), constants.O_DIRECTORY | constants.O_NOFOLLOW)),
      );
    const folder = this.#folders.get(rule.path);
    if (folder !== undefined) this.#report({ type: 'scratch', path, folder, below });
  }
}

function resolved(thread: number, { absolute, follows }: Located): string | null {
  if (follows) return withoutLinks(thread, absolute);
  const folder = withoutLinks(thread, dirname(absolute));
  return folder === null ? null : normalize(`${folder}/${basename(absolute)}`);
}

/** The kernel looks at a file's mode before its mount, so EROFS means that only the sandbox is in the way. */
function writeProblem(path: string) {
  try {
    return accessSync(path, constants.W_OK);
  } catch (error) {
    return systemCode(error);
  }
}
