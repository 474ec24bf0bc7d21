import { isAbsolute, resolve } from 'node:path';
import type { ToolCall } from '../../contract/event.ts';
import type { TaintSource } from '../../contract/permission.ts';
import type { Blocked } from '../../contract/sandbox.ts';
import type {
  ExecutorEvent,
  PermissionRequest,
  QuestionRequest,
  TurnHost,
} from '../../executors/executor.ts';
import { turnDiff } from '../../history/diff.ts';
import { explainBlocked } from '../../sandbox/blocked.ts';
import { workspacePath } from '../../platform/paths.ts';
import { realPath } from '../../platform/real-path.ts';
import { isSecretFile } from '../../platform/secret-files.ts';
import type { Found } from '../../sandbox/findings.ts';
import { discardGitTrace, prepareGitTrace } from '../../sandbox/git-trace.ts';
import type { WriteRegion } from '../../sandbox/write-region.ts';
import { ToolCalls } from '../authorship/tool-calls.ts';
import type { TurnWrites } from '../authorship/turn-writes.ts';
import { runnerKey } from '../choose-executor.ts';
import { readRegularFile, replaceFile } from './files.ts';
import { addLateOperation, LateWrites } from '../late-writes.ts';
import { type Closing, readOperations } from '../operations.ts';
import { Permissions } from './permissions.ts';
import type { TurnPlan } from '../plan.ts';
import { Questions } from './questions.ts';
import type { TurnRecord } from '../record.ts';
import { SecretWatch } from '../secrets.ts';
import { ToolClock } from '../inference/tool-call-times.ts';
import { boundedCall, clip } from './clip-tool-call.ts';
import type { TurnNetwork } from './turn-network.ts';
import { meantPath } from '../../sandbox/policy.ts';

const WRITING_KINDS: ToolCall['kind'][] = ['edit', 'delete', 'move'];
const OBSERVED_CHARACTERS = 64 * 1024;

/**
 * What an executor talks to. It passes through three stages: `working`; `ended`, when the executor
 * has returned and the turn still holds the lock; and `done`, when the receipt is stored.
 */
export class Host implements TurnHost {
  readonly permissions: Permissions;
  readonly questions: Questions;
  readonly lateWrites: LateWrites;
  /** null without the write log. */
  readonly writes: TurnWrites | null;
  readonly onLog: TurnHost['onLog'];
  /** Whether the executor has said or done anything. */
  heardFrom = false;
  lagMs = () => 0;
  hasBacklog = () => false;
  readonly #record: TurnRecord;
  readonly #plan: TurnPlan;
  readonly #network: TurnNetwork;
  readonly #secrets: SecretWatch;
  readonly #clock = new ToolClock();
  readonly #calls: ToolCalls;
  readonly #mentioned = new Set<string>();
  readonly #writing = new Set<Promise<void>>();
  #stage: 'working' | 'ended' | 'done' = 'working';
  #late = { paths: new Set<string>(), sinceMs: Infinity };
  /** Late paths that no snapshot may have seen yet. */
  #unswept = new Set<string>();
  #observed = '';

  constructor(
    record: TurnRecord,
    plan: TurnPlan,
    inRegion: WriteRegion,
    writes: TurnWrites | null,
    network: TurnNetwork,
  ) {
    this.#network = network;
    network.attach(record, this);
    this.writes = writes;
    this.onLog = writes ? (log) => writes.watch(log) : undefined;
    this.#record = record;
    this.#plan = plan;
    this.permissions = new Permissions(record, plan, inRegion, this.#clock);
    this.questions = new Questions(record, this.#clock, plan.questions);
    this.#secrets = new SecretWatch(record.snapshots, record.state, record.mask);
    this.#calls = new ToolCalls(record.receipt, plan.executor.guarantees);
    if (writes && plan.executor.guarantees.kind !== 'command') writes.calls = this.#calls;
    this.lateWrites = new LateWrites(record, writes);
    if (plan.executor.guarantees.reportsToolCalls) record.state.windows = this.#clock.windows;
  }

  followBacklog(hasBacklog: () => boolean) {
    this.hasBacklog = hasBacklog;
  }

  emit(event: ExecutorEvent) {
    const { store, row, mask } = this.#record;
    if (event.event === 'features')
      store.sessions.saveFeatures(row.session_id, runnerKey(this.#plan.runner), mask.json(event.data));
    this.#record.emit(this.#note(event));
  }

  #note(event: ExecutorEvent): ExecutorEvent {
    this.heardFrom ||= event.event === 'token' || event.event === 'tool';
    if (event.event === 'token') this.#clock.heard();
    if (event.event === 'edit') {
      const { path, patch } = event.data;
      this.mention(path);
      return {
        event: 'edit',
        data: { path: this.#shown(path), patch: isSecretFile(path) ? '' : clip(patch, 1024 * 1024) },
      };
    }
    if (event.event !== 'tool') return event;
    const call = event.data;
    if (call.kind === 'execute') this.#secrets.foresee(call.title, ...Object.values(call.arguments ?? {}));
    if (call.ok !== null || call.observation) this.#secrets.look(call);
    if (WRITING_KINDS.includes(call.kind) && call.status !== 'failed')
      for (const path of call.paths) this.mention(path);
    const shown = boundedCall({ ...call, paths: call.paths.map((path) => this.#shown(path)) });
    if (this.#stage === 'working') {
      this.#calls.note(shown);
      this.writes?.noteCalls();
      this.#clock.note(call, this.lagMs());
      this.#record.state.windows = this.#clock.windows;
      this.#record.unsaved = true;
      // A file that merely quotes an error message was not blocked.
      const ran = call.status === 'failed' || (call.status === 'completed' && call.kind === 'execute');
      if (ran && call.observation) this.#explain(clip(call.observation));
    }
    return { event: 'tool', data: shown };
  }

  #shown(path: string) {
    const { policy } = this.#plan;
    return workspacePath(policy.workspace, meantPath(policy, resolve(policy.workspace, path)));
  }

  mention(path: string) {
    const { policy } = this.#plan;
    const real = realPath(meantPath(policy, resolve(policy.workspace, path))) ?? path;
    for (const shown of new Set([this.#shown(path), this.#shown(real)])) {
      if (isAbsolute(shown) || shown === '') continue;
      if (this.#stage === 'done' && !this.writes) this.lateWrites.reported(shown);
      else this.#noteWrite(shown);
    }
  }

  #noteWrite(path: string) {
    if (this.#stage === 'ended' && !this.writes)
      for (const paths of [this.#late.paths, this.#unswept]) paths.add(path);
    if (this.#mentioned.has(path)) return;
    this.#mentioned.add(path);
    this.#record.state.mentioned.push(path);
    this.#record.unsaved = true;
  }

  authorize(request: PermissionRequest) {
    if (request.kind === 'execute') this.#secrets.foresee(request.title, request.detail);
    return this.#recorded(this.permissions.authorize(request));
  }

  ask(request: QuestionRequest) {
    return this.#recorded(this.questions.ask(request));
  }

  tookMessage() {
    this.heardFrom = true;
  }

  async readFile(path: string) {
    const real = await this.#recorded(this.permissions.admit(path, 'read'));
    const content = await readRegularFile(real);
    if (content && isSecretFile(real)) this.#record.mask.learn(content.toString());
    return content;
  }

  async writeFile(path: string, content: Uint8Array) {
    const real = await this.#recorded(this.permissions.admit(path, 'write'));
    const shown = this.#shown(real);
    if (isSecretFile(real)) this.#record.mask.learn(new TextDecoder().decode(content));
    if (isAbsolute(shown)) return replaceFile(real, content);
    if (this.writes) this.#noteWrite(shown);
    if (this.#stage === 'done') {
      // The wait for the workspace can be long, so the path is checked again after it.
      return this.lateWrites.write(shown, async () =>
        replaceFile(await this.permissions.admit(real, 'write'), content),
      );
    }
    this.#noteWrite(shown);
    const replace = () => replaceFile(real, content);
    const write = (this.writes?.ownWrite(shown, replace) ?? replace()).finally(() => {
      this.#writing.delete(write);
      this.#noteWrite(shown);
    });
    this.#writing.add(write);
    return write;
  }

  #recorded<T>(decision: Promise<T>) {
    return decision.finally(() => {
      if (this.#stage === 'done' && this.#record.unsaved) this.lateWrites.saveReceipt();
    });
  }

  taint(source: TaintSource) {
    const { store, row, receipt, mask } = this.#record;
    const masked = mask.json({ ...source, source: clip(source.source, 2000) });
    const others = this.taintSources().filter(
      (known) => known.kind !== masked.kind || known.source !== masked.source,
    );
    receipt.taint_sources = [...others, masked];
    receipt.tainted = true;
    store.sessions.saveTaint(row.session_id, receipt.taint_sources);
    this.#record.unsaved = true;
  }

  taintSources() {
    return this.#record.store.sessions.taint(this.#plan.sessionId);
  }

  recordChild: TurnHost['recordChild'] = (facts) => {
    Object.assign(this.#record.receipt, facts);
    this.#record.unsaved = true;
  };

  observe(output: string) {
    this.#observed += output;
    if (this.#observed.length < OBSERVED_CHARACTERS) return;
    this.#explain(this.#observed);
    this.#observed = this.#observed.slice(-1000);
  }

  #explain(output: string) {
    const { policy, settings, executor } = this.#plan;
    const network = !executor.guarantees.mediatesEverything || settings.allow_network === true;
    this.addBlocked(explainBlocked(output, { ...policy, network }, 'executor', { isLogged: !!this.writes }));
  }

  addBlocked(found: Blocked[]) {
    const { blocked } = this.#record.receipt;
    for (const entry of found) if (!blocked.some(({ allow }) => allow === entry.allow)) blocked.push(entry);
  }

  saveState(state: unknown) {
    const { store, row, mask } = this.#record;
    if (store.sessions.get(row.session_id))
      store.contexts.saveState(row.session_id, runnerKey(this.#plan.runner), mask.forModel.json(state));
  }

  async diff() {
    const { snapshots, state, operations, mask } = this.#record;
    const { toPatch } = await import('../../history/patch.ts');
    const { operations: soFar } = await readOperations(this.#record, 'work', this.evidence);
    const { patch } = await toPatch(await turnDiff(snapshots, state.before, [...operations, ...soFar]), {});
    return mask.forModel.text(Buffer.concat(await Array.fromAsync(patch)).toString());
  }

  mask(text: string) {
    return this.#record.mask.forModel.text(text);
  }

  newPlainSecrets = () => this.#record.mask.forModel.newPlainSecrets();
  markOrdinary = (word: string) => this.#record.mask.forModel.markOrdinary(word);

  async beginWork() {
    this.#calls.beginRound();
    await this.writes?.setExecutor('work');
    this.#stage = 'working';
    this.#late = { paths: new Set(), sinceMs: Infinity };
    const { gitTrace } = this.#plan.policy;
    if (gitTrace) prepareGitTrace(gitTrace, { empty: true });
    this.permissions.open();
    this.questions.open();
  }

  /** Until `beginWork`, nothing is granted and nobody is asked. */
  refuseRequests() {
    this.permissions.close();
    this.questions.close();
  }

  async endWork(endedItself: boolean) {
    if (endedItself) this.#clock.endTurn();
    this.refuseRequests();
    await Promise.allSettled(this.#writing);
    this.#stage = 'ended';
    this.#late.sinceMs = Date.now();
    if (this.#observed) this.#explain(this.#observed);
    this.#observed = '';
    for (const findings of this.writes?.findings ?? []) this.#addFound(findings.take());
  }

  #addFound({ blocked, refused_writes, inside_only, kept_files }: Found) {
    const { receipt } = this.#record;
    this.addBlocked(blocked);
    receipt.refused_writes.push(...refused_writes);
    if (inside_only.length > 0) (receipt.inside_only ??= []).push(...inside_only);
    if (kept_files.length > 0) (receipt.kept_files ??= []).push(...kept_files);
  }

  /** Who could have written, for the snapshot that is about to be taken. */
  get evidence(): Closing {
    return {
      writes: this.writes,
      evidence: { mentioned: this.#mentioned, windows: this.#record.state.windows },
      late: this.#late,
    };
  }

  /** Records the writes that came in since the last snapshot, then stores the receipt, with or without its verdict. */
  async finish() {
    this.#network.releaseExecutor();
    this.permissions.close();
    while (this.#unswept.size > 0 || this.#writing.size > 0) {
      await Promise.allSettled(this.#writing);
      const paths = [...this.#unswept];
      this.#unswept.clear();
      await addLateOperation(this.#record, this.#record.operations.at(-1)!.after, paths);
    }
    this.#stage = 'done';
    if (this.writes?.hasNews) await this.writes.logNews();
    if (this.#record.receipt.verdict.state === 'pending') this.#record.leavePending();
    else this.#record.finish();
    this.lateWrites.follow();
    const { gitTrace } = this.#plan.policy;
    if (gitTrace) discardGitTrace(gitTrace, { isMounted: this.#record.receipt.sandbox.active });
  }

  /** The turn cannot be recorded now, so nothing more is done for it. */
  abandon() {
    this.#stage = 'done';
    this.refuseRequests();
    this.lateWrites.refuse();
    this.#record.endLog();
  }
}
