import { constants, homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import type { Receipt } from '../contract/receipt.ts';
import { isInside } from '../platform/paths.ts';
import { ifPresent } from '../platform/real-path.ts';
import { explainRefusals, type Refusal } from './blocked.ts';
import { GitConfig } from './confinement/git/git-config.ts';
import { childFolder, removeFolder } from './confinement/home-folders.ts';
import type { Mount } from './confinement/backends/mounts.ts';
import type { Rules } from './confinement/rules.ts';
import { KeptFiles } from './kept-files.ts';
import { type ChildPolicy, hostPath, meantPath } from './policy.ts';
import type { GateReport, GateRules } from './write-log/messages.ts';

export type Found = Required<Pick<Receipt, 'blocked' | 'refused_writes' | 'inside_only' | 'kept_files'>>;

/** What one logged child's sandbox has to tell the receipt. It also stands in for the child's changes to git's config. */
export class Findings {
  readonly #policy: ChildPolicy;
  readonly #rules: Rules;
  readonly #configPaths = new Set<string>();
  /** By the real file's path on the host. */
  readonly #configs = new Map<string, GitConfig>();
  readonly #files = new KeptFiles();
  readonly #refusals: Refusal[] = [];
  readonly #insideOnly: Found['inside_only'] = [];
  readonly #kept: Found['kept_files'] = [];
  #folder: string | undefined;

  constructor(policy: ChildPolicy, rules: Rules) {
    this.#policy = policy;
    this.#rules = rules;
  }

  /** Gives the child a view of each git config that it may change, and returns the mounts with those in place. */
  showGitConfigs(mounts: Mount[], variables: Record<string, string>, isMounted: boolean): Mount[] {
    const workspace = hostPath(this.#policy, this.#policy.workspace);
    // The user chose what is allowed. Without mounts, /tmp is the real one.
    const isWritable = (path: string) => {
      const { subject } = this.#rules.at(path);
      const isOwn = [workspace, this.#policy.workspace, this.#policy.task?.origin ?? workspace].some(
        (folder) => isInside(folder, path),
      );
      return isOwn || !(['system', 'allowed'].includes(subject) || (subject === 'temp' && isMounted));
    };
    let count = Number(variables.GIT_CONFIG_COUNT) || 0;
    // A task's config is mounted at two paths.
    const views = new Map<string, string>();
    return mounts.map((mount) => {
      const { path, source, subject, access, text } = mount;
      if (subject !== 'settings' || access !== 'read' || text !== undefined) return mount;
      const isConfig =
        /^config(\.worktree)?$/.test(basename(path)) &&
        [meantPath(this.#policy, path), source].some(
          (each) => this.#rules.at(dirname(each)).subject === 'git',
        );
      if (!isConfig) return mount;
      const view = views.get(source) ?? join((this.#folder ??= childFolder()), `config-${views.size}`);
      if (!views.has(source))
        this.#configs.set(source, new GitConfig(source, view, { workspace, isMounted, isWritable }));
      views.set(source, view);
      this.#configPaths.add(path);
      if (isMounted) return { ...mount, source: view };

      this.#rules.set(view, 'read', 'system');
      const folder = dirname(path).replace(/[*?[\\]/g, '\\$&');
      for (const pattern of [folder, `${folder}/worktrees/`]) {
        this.#rules.variables[`GIT_CONFIG_KEY_${count}`] = `includeIf.gitdir:${pattern}.path`;
        this.#rules.variables[`GIT_CONFIG_VALUE_${count}`] = view;
        this.#rules.variables.GIT_CONFIG_COUNT = String(++count);
      }
      return mount;
    });
  }

  gateRules(enforced: Mount[], hasMounts: boolean): GateRules {
    const rules = enforced
      .filter(({ copied }) => !copied)
      .map(({ path, access, subject }) => ({
        path,
        access,
        subject,
        isGitConfig: this.#configPaths.has(path),
      }));
    return { rules, workspace: this.#policy.workspace, home: homedir(), hasMounts };
  }

  /** Another child, or the user, may have changed a config. */
  refresh() {
    for (const config of this.#configs.values()) config.refresh();
  }

  hear(report: GateReport) {
    if (report.type === 'refused') this.#refusals.push(report);
    else this.#files.note(report.path, report.folder, report.below);
  }

  /** Gives the error for the child's rename, or 0. `seen` is the config as the child finds it. */
  replaceConfig(real: string, seen: string): number {
    const held = ifPresent(() => this.#configs.get(real)!.replaceWith(`${real}.lock`, seen));
    this.#insideOnly.push(...(held ?? []));
    return held ? 0 : constants.errno.EBUSY;
  }

  /** What has come up since the last call. */
  take(): Found {
    return {
      ...explainRefusals(this.#refusals.splice(0), this.#policy, this.#rules),
      inside_only: this.#insideOnly.splice(0),
      kept_files: [...this.#kept.splice(0), ...this.#files.save()],
    };
  }

  /** Before the child's own folders go. */
  close() {
    this.#kept.push(...this.#files.save());
    this.#files.close();
    this.#configs.clear();
    if (this.#folder) removeFolder(this.#folder);
  }
}
