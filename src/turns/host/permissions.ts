import { isAbsolute } from 'node:path';
import type { Permission } from '../../contract/permission.ts';
import type { PermissionRequest } from '../../executors/executor.ts';
import { fileRules } from '../../sandbox/file-rules.ts';
import { ruleOnApproval, ruleOnRequest, type Ruling, type Situation } from '../../sandbox/approval.ts';
import { findRepository } from '../../sandbox/confinement/git/repository.ts';
import { usageError } from '../../platform/errors.ts';
import { isInside, workspacePath } from '../../platform/paths.ts';
import { realPath } from '../../platform/real-path.ts';
import { isSecretFile } from '../../platform/secret-files.ts';
import { sentence } from '../../platform/sentence.ts';
import type { WriteRegion } from '../../sandbox/write-region.ts';
import type { TurnPlan } from '../plan.ts';
import type { TurnRecord } from '../record.ts';
import type { ToolClock } from '../inference/tool-call-times.ts';
import { clip } from './clip-tool-call.ts';
import { meantPath } from '../../sandbox/policy.ts';

/** What someone is asked about is shown whole up to this length. A longer command is refused. */
const MAX_ASKED_CHARACTERS = 1024 * 1024;
const WITHDRAWN = { answer: 'denied', by: 'policy', reason: 'The agent withdrew it.' } as const;

interface Refusal {
  reason: string;
  fix: string;
}

/** Applies the file rules, the write region and the gate to what an executor asks for, and records each answer. */
export class Permissions {
  readonly #record: TurnRecord;
  readonly #plan: TurnPlan;
  readonly #inRegion: WriteRegion;
  readonly #clock: ToolClock;
  readonly #waiting = new Map<string, (answer: Partial<Permission>) => void>();
  /** An outside agent's file writes need one approval for the turn. */
  #writeApproval: Promise<Permission> | null = null;
  #open = true;

  constructor(record: TurnRecord, plan: TurnPlan, inRegion: WriteRegion, clock: ToolClock) {
    this.#record = record;
    this.#plan = plan;
    this.#inRegion = inRegion;
    this.#clock = clock;
  }

  get #situation(): Situation {
    const { settings, executor, interactive, sessionId } = this.#plan;
    // The receipt has it even when the store could not take it.
    const taint = [...this.#record.store.sessions.taint(sessionId), ...this.#record.receipt.taint_sources];
    return {
      settings,
      taint,
      mediated: executor.guarantees.mediatesEverything,
      interactive: interactive && this.#open,
    };
  }

  #shown(path: string) {
    return workspacePath(this.#plan.policy.workspace, meantPath(this.#plan.policy, path));
  }

  async authorize(request: PermissionRequest): Promise<Permission> {
    const { kind } = request;
    const situation = this.#situation;
    let rules: ReturnType<typeof fileRules> | undefined;
    const wanted = this.#wanted(request).map(({ path, access }) => {
      rules ??= fileRules(this.#plan.policy);
      // An outside agent may ask to write outside the workspace. The sandbox has the last word on that.
      return { path, access, check: this.#check(path, access, !situation.mediated, rules) };
    });
    const checks = wanted.map(({ check }) => check);
    const own = request.refusal ?? (this.#open ? undefined : 'The turn has ended.');
    const refusal = own ? { reason: own, fix: '' } : checks.find((check) => 'reason' in check);
    const ruling: Ruling = refusal ? { action: 'deny', ...refusal } : ruleOnRequest(request, situation);
    if (ruling.action === 'allow' && kind === 'read' && situation.mediated) {
      return { ...this.#describe(request), answer: 'allowed', by: 'auto' };
    }

    const permission = await this.#decide(request, ruling);
    if (request.withdrawn?.aborted) return permission;
    for (const { path, access, check } of wanted) {
      if (permission.answer === 'denied') this.#noteRefusal(path, access, permission.reason!);
      else if (access === 'write' && 'realPath' in check && check.mayLand)
        this.#noteOutsideWrite(check.realPath);
    }
    return permission;
  }

  #wanted({ kind, paths = [], grants }: PermissionRequest): { path: string; access: 'read' | 'write' }[] {
    const gitFolder = grants && findRepository(this.#plan.policy.workspace)?.gitFolder;
    // Commands may commit. Only Chimera's own file tools keep out of git's folder.
    const opened = grants?.write.filter((path) => !gitFolder || !isInside(gitFolder, path)) ?? [];
    return [
      ...[...(kind === 'edit' ? paths : []), ...opened].map((path) => ({ path, access: 'write' as const })),
      ...[...(kind === 'read' ? paths : []), ...(grants?.read ?? [])].map((path) => ({
        path,
        access: 'read' as const,
      })),
    ];
  }

  #noteRefusal(path: string, access: 'read' | 'write', reason: string) {
    this.#record.list(access === 'write' ? 'refused_writes' : 'refused_reads', [
      { path: this.#shown(path), reason },
    ]);
  }

  /** The real path to read or write. A refusal is recorded and thrown. */
  async admit(path: string, access: 'read' | 'write'): Promise<string> {
    const refuse = ({ reason, fix }: Refusal) => {
      this.#noteRefusal(path, access, reason);
      return usageError(
        `${access}_refused`,
        access === 'read'
          ? sentence`Chimera refused to read ${this.#shown(path)}: ${reason}`
          : sentence`Chimera refused to write ${this.#shown(path)}: ${reason}`,
        fix,
      );
    };
    let check = this.#check(path, access);
    if (access === 'write' && 'realPath' in check && !this.#situation.mediated) {
      const ruling = ruleOnApproval(this.#situation);
      if (ruling.action !== 'allow') {
        const decide = () =>
          this.#decide(
            { title: sentence`Write files for the rest of this turn`, kind: 'edit', paths: [path] },
            ruling,
          );
        // An approval does not outlast the turn, nor does the refusal of a late write bind the next `--fix` round.
        const { answer, reason } = await (this.#open ? (this.#writeApproval ??= decide()) : decide());
        if (answer === 'denied') throw refuse({ reason: reason!, fix: ruling.fix });
        // A link may have been swapped in while the user thought about it.
        check = this.#check(path, access);
      }
    }
    if ('reason' in check) throw refuse(check);
    if (access === 'write') this.#noteOutsideWrite(check.realPath);
    return check.realPath;
  }

  #check(
    path: string,
    access: 'read' | 'write',
    outsideIsAsked = false,
    rules = fileRules(this.#plan.policy),
  ): Refusal | { realPath: string; mayLand: boolean } {
    const { settings } = this.#plan;
    const rule = rules(path, access);
    const narrowed = settings.write_region.length > 0;
    if (!rule.allowed) {
      if (rule.why !== 'outside' || !outsideIsAsked || narrowed)
        return { reason: rule.reason, fix: rule.fix };
      return { realPath: rule.realPath, mayLand: !this.#record.receipt.sandbox.active };
    }
    const shown = this.#shown(rule.realPath);
    if (access === 'write' && !isAbsolute(shown) && !this.#inRegion(shown)) {
      const reason = sentence`It is outside the write region (${settings.write_region.join(', ')}).`;
      return { reason, fix: 'Widen the region with --write-region GLOB.' };
    }
    return { realPath: rule.realPath, mayLand: true };
  }

  #noteOutsideWrite(path: string) {
    if (!isAbsolute(this.#shown(path))) return;
    this.#record.list('uncovered', [{ path, reason: 'A write outside the workspace was granted.' }]);
  }

  /** `limit` is for the text of the command or the patch. */
  #describe(
    { title, kind, paths: named = [], detail, edits, folder, host }: PermissionRequest & { host?: string },
    limit?: number,
  ): Permission {
    // A write through a link lands somewhere else.
    const paths = [...new Set(named.flatMap((path) => [path, (kind === 'edit' && realPath(path)) || path]))];
    const withheld = kind !== 'execute' && paths.some(isSecretFile);
    const text = withheld ? undefined : (edits?.map(({ patch }) => patch).join('') ?? detail);
    return {
      id: String(this.#record.receipt.permissions.length + 1),
      title: clip(title),
      kind,
      paths: paths.map((path) => this.#shown(path)),
      detail: text === undefined ? null : clip(text, limit),
      ...(folder && { folder }),
      ...(host && { host }),
      ...(edits && limit && text && text.length <= limit && { edits }),
      answer: 'pending',
      by: null,
      reason: null,
      armed_by: null,
    };
  }

  async #decide(request: PermissionRequest, ruling: Ruling): Promise<Permission> {
    const record = this.#record;
    const permission = this.#describe(request);
    const update = (facts: Partial<Permission>) => {
      Object.assign(permission, facts);
      const { detail, edits } =
        permission.answer === 'pending' ? this.#describe(request, MAX_ASKED_CHARACTERS) : permission;
      record.emit({ event: 'permission', data: { ...permission, detail, ...(edits && { edits }) } });
      record.unsaved = true;
      return permission;
    };
    record.receipt.permissions.push(permission);
    if (ruling.action === 'allow') {
      record.receipt.auto_approved.push(permission.title);
      return update({ answer: 'allowed', by: 'auto' });
    }
    const why = { reason: ruling.reason, armed_by: ruling.armedBy ?? null };
    if (ruling.action === 'deny') return update({ ...why, answer: 'denied', by: 'policy' });
    if (request.kind === 'execute' && (request.detail?.length ?? 0) > MAX_ASKED_CHARACTERS)
      return update({
        answer: 'denied',
        by: 'policy',
        reason: 'The command is too long to show for approval.',
      });
    if (request.withdrawn?.aborted) return update({ ...why, ...WITHDRAWN });

    const resumeClock = this.#clock.pause();
    update(why);
    const stopWaiting = record.waitForUser();
    return new Promise((resolve) => {
      this.#waiting.set(permission.id, (answer) => {
        this.#waiting.delete(permission.id);
        resumeClock();
        resolve(update(answer));
        stopWaiting();
      });
      request.withdrawn?.addEventListener('abort', () => this.#waiting.get(permission.id)?.(WITHDRAWN));
    });
  }

  /** Also while the checks run. `withdrawn` has the reason `allowed` if the host was allowed in another way. */
  askForHost(host: string, withdrawn: AbortSignal) {
    const id = String(this.#record.receipt.permissions.length + 1);
    const reason = sentence`It is not a listed host. If you allow it, that is remembered for this workspace.`;
    withdrawn.addEventListener('abort', () =>
      withdrawn.reason === 'allowed' ? this.answer(id, true) : this.giveUp(id),
    );
    const request = { title: sentence`Connect to ${host}`, kind: 'fetch', host } as const;
    return { id, answer: this.#decide(request, { action: 'ask', reason, fix: '' }) };
  }

  giveUp(id: string) {
    this.#waiting.get(id)?.({ answer: 'denied', by: 'policy', reason: 'Nobody answered in time.' });
  }

  answer(id: string, allow: boolean) {
    this.#waiting.get(id)?.(
      allow
        ? { answer: 'allowed', by: 'user' }
        : { answer: 'denied', by: 'user', reason: 'The user said no.' },
    );
  }

  /** Holds from now on, also for the requests that are waiting. Nothing loosens a turn that runs. */
  tighten(choice: 'ask' | 'deny') {
    const { settings } = this.#plan;
    if (settings.permissions === choice || settings.permissions === 'deny') return;
    settings.permissions = choice;
    this.#record.receipt.posture += ` In mid-turn, the permissions were changed to ${choice}.`;
    this.#record.unsaved = true;
    // A mode that was named with the looser choice would keep the agent from asking.
    if (settings.mode !== 'plan') settings.mode = undefined;
    this.#record.notice(
      'permissions_tightened',
      choice === 'ask'
        ? 'From here on, requests wait for your approval.'
        : 'From here on, requests are denied.',
    );
    if (choice === 'deny') for (const id of this.#waiting.keys()) this.answer(id, false);
    this.#plan.tightened.dispatchEvent(new Event('change'));
  }

  /** Between `close` and `open` nothing is granted, and nobody is asked. */
  close() {
    this.#open = false;
    for (const settle of this.#waiting.values())
      settle({ answer: 'denied', by: 'policy', reason: 'The turn ended first.' });
  }

  open() {
    this.#open = true;
  }
}
