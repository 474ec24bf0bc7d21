import { enterCheckout, findCheckout, snapshotsOf } from '../checkouts/checkout.ts';
import {
  hasExpired,
  hasFolder,
  keepTask,
  lastSeen,
  pinForTask,
  readTask,
  sparedFor,
  spareTask,
  takeBack,
  taskDropped,
  taskExpired,
  unpark,
} from '../checkouts/task-folder.ts';
import { rootOf } from '../checkouts/task-paths.ts';
import type { NewTask, Task, TaskMerge, TaskResolve } from '../contract/task.ts';
import type { AgentPool } from '../executors/acp/pool.ts';
import { commandExecutor } from '../executors/command/executor.ts';
import { loadSettings } from '../platform/config/load.ts';
import { notFound } from '../platform/errors.ts';
import { realFolder } from '../platform/find-workspace.ts';
import { sentence } from '../platform/sentence.ts';
import { defaultSettings, type Settings } from '../platform/settings.ts';
import type { Store } from '../store/store.ts';
import type { TaskRow } from '../store/tasks.ts';
import { claimCheckout } from '../turns/claim-checkout.ts';
import { findTask, originOf } from '../turns/queries/find-task.ts';
import { type PlanRequest, planTurn, type TurnContext, type TurnPlan } from '../turns/plan.ts';
import { maskConflicts } from '../turns/secrets.ts';
import type { Prompt, RunningTurn } from '../turns/start-turn.ts';
import { applyTask, refuseUnfit, unresolvedIn } from './apply.ts';
import { createTask, nameTaken, refuseTaken } from './create.ts';
import { describeTasks } from './describe.ts';
import { dropTask, refuseDiscard } from './drop.ts';
import { listPaths, mergeExecutor } from './merge-executor.ts';
import { repointTask } from './repoint.ts';
import { resolveMessage } from './resolve-message.ts';
import { updateTask } from './update.ts';
import { ownRefs, workOf } from './work.ts';

export type TaskContext = Pick<TurnContext, 'cwd' | 'signal' | 'onProgress'>;

/** What tasks need of the process that they run in. */
export interface TaskHost {
  readonly store: Store;
  readonly agents: AgentPool;
  startTurn(plan: TurnPlan, prompt: Prompt, context: TurnContext): Promise<RunningTurn>;
  recoverAll(): Promise<void>;
}

/** A drop waits for a reader to let go, and not for a turn. */
const DROP_WAIT_SECONDS = 1;

/** The tasks of every workspace. A `workspace` left out is the default one; a task's folder means its workspace. */
export class Tasks {
  readonly #store: Store;
  readonly #host: TaskHost;
  readonly #workspace: string;

  constructor(host: TaskHost, defaultWorkspace: string) {
    this.#store = host.store;
    this.#host = host;
    this.#workspace = defaultWorkspace;
  }

  #folder(workspace = this.#workspace) {
    return originOf(this.#store, realFolder(workspace, this.#workspace));
  }

  find(name: string, workspace?: string): TaskRow {
    return findTask(this.#store, this.#folder(workspace), name);
  }

  /** A broken config must not keep anyone from a task's work. */
  async #settings({ workspace }: Pick<TaskRow, 'workspace'>): Promise<Settings> {
    return (await loadSettings(workspace).catch(() => null))?.settings ?? defaultSettings();
  }

  /** Runs `work` on the task as it is once its lock is held. A parked task stays so. */
  async #locked<T>(
    { id }: TaskRow,
    { signal, onProgress, wait }: TaskContext & { wait?: number },
    work: (task: TaskRow, settings: Settings) => Promise<T>,
  ) {
    const store = this.#store;
    const settings = await this.#settings(store.tasks.get(id));
    const lock = await claimCheckout(store, store.tasks.get(id), {
      waitMs: (wait ?? settings.wait) * 1000,
      signal,
      onProgress,
      mayBeParked: true,
    });
    return work(store.tasks.get(id), settings).finally(lock.release);
  }

  /** Oldest first. With `all`, also the attempts of races and the dropped tasks, for as long as they can be had. */
  async list({ workspace, all = false }: { workspace?: string; all?: boolean } = {}): Promise<Task[]> {
    const store = this.#store;
    await this.#host.recoverAll();
    const origin = findCheckout(store, this.#folder(workspace));
    const tasks = origin ? store.tasks.of(origin) : [];
    return this.#describe(
      tasks.filter(
        (task) => (all || (task.dropped_at === null && !task.is_attempt)) && !hasExpired(store, task),
      ),
    );
  }

  async get(name: string, workspace?: string): Promise<Task> {
    const task = this.find(name, workspace);
    const listed = task.is_attempt ? await this.#describe([task]) : await this.list({ workspace });
    const found = listed.find((each) => each.name === name);
    if (found) return found;
    throw taskExpired(task);
  }

  async #describe(tasks: TaskRow[]) {
    const store = this.#store;
    const limits = tasks[0] ? (await this.#settings(tasks[0])).snapshot : {};
    // It may be dropped while it is read.
    const read = (task: TaskRow) =>
      readTask(store, task, limits).then(
        (now) => ({ task, now: hasFolder(task) ? now : lastSeen(store, store.tasks.get(task.id)) }),
        () => ({ task, now: lastSeen(store, store.tasks.get(task.id)) }),
      );
    return describeTasks(store, await Array.fromAsync(tasks, read));
  }

  /** Makes one without a turn. */
  async create({ name, from, workspace }: NewTask, { signal }: TaskContext = {}): Promise<Task> {
    const folder = this.#folder(workspace);
    // Git may have to check a branch out, confined as any program of a turn is.
    const plan = await planTurn(
      this.#store,
      folder,
      { task: false },
      { executor: commandExecutor(['git'], 'stderr') },
    );
    const task = await createTask(this.#store, enterCheckout(this.#store, folder), {
      name,
      from,
      plan,
      signal,
    });
    return (await describeTasks(this.#store, [{ task, now: task.start.task }]))[0]!;
  }

  /** Gets the task of a planned turn ready, and makes it on its first use. */
  async #open(plan: TurnPlan, context: TaskContext & Pick<TurnContext, 'attempt'>) {
    const store = this.#store;
    const { name, from, id } = plan.task!;
    let task = id === null ? null : store.tasks.get(id);
    if (!task) {
      context.onProgress?.({
        code: 'creating_task',
        message: sentence`Copying the workspace for task ${name}.`,
      });
      const creation = { name, from, race: context.attempt, plan, signal: context.signal };
      // Another turn may be making it at the same moment.
      task = await createTask(store, enterCheckout(store, plan.workspace), creation).catch((error) => {
        if (error.code !== 'task_exists') throw error;
        try {
          return this.find(name, plan.workspace);
        } catch {
          throw error;
        }
      });
    }
    if (from !== undefined && task.from !== from) throw nameTaken(name);
    if (!context.attempt && !hasExpired(store, task)) task = keepTask(store, task);
    const needsRepointing = (row: TaskRow) => !plan.policy.task!.mounted && !row.repointed;
    if (hasFolder(task) && !needsRepointing(task)) return;
    await this.#locked(task, { ...context, wait: plan.settings.wait }, async (locked) => {
      await unpark(store, locked, plan.settings.snapshot);
      if (needsRepointing(locked)) await repointTask(store, locked, plan.settings.snapshot);
    });
  }

  /** The task's folder. A parked task gets it again, and an attempt is a task like any other from then on. */
  async path(name: string, workspace?: string, context: TaskContext = {}) {
    const task = this.find(name, workspace);
    if (!hasFolder(task))
      await this.#locked(task, context, (locked, { snapshot }) => unpark(this.#store, locked, snapshot));
    keepTask(this.#store, task);
    return rootOf(task);
  }

  /** What the task holds, read between its turns. Throws unless it can be applied. */
  #readForApply(found: TaskRow, context: TaskContext & { wait?: number }) {
    const store = this.#store;
    return this.#locked(found, context, async (task, { snapshot: limits }) => {
      if (task.dropped_at !== null) throw taskDropped(task);
      takeBack(task);
      if (hasExpired(store, task)) throw taskExpired(task);
      const origin = findCheckout(store, task.workspace)!;
      const read = async () => workOf(store, task, await readTask(store, task, limits), snapshotsOf(origin));
      let work = await read();
      // Git reads the commits from the task's folder.
      if (!hasFolder(task) && work.repositories.some((each) => ownRefs(each).length > 0)) {
        await unpark(store, task, limits);
        work = await read();
      }
      await refuseUnfit(store, task, work);
      pinForTask(task, [work.now, ...Object.values(work.ancestor)]);
      return { task, origin, work, limits };
    });
  }

  /** What applying it would do to the workspace as it is now. */
  async preview(task: TaskRow, { on_conflict, seen, wait }: TaskMerge) {
    const store = this.#store;
    const read = await this.#readForApply(task, { wait });
    const snapshots = snapshotsOf(read.origin);
    using _ = await snapshots.hold();
    const { id: model } = await snapshots.snapshot({ limits: read.limits, afterTurn: true });
    const { result } = await applyTask(
      store,
      read,
      { owner: null, model },
      { on_conflict, seen, dry_run: true },
    );
    const [turn] = store.turns.inWorkspace(task.id, { limit: 1 });
    // Secret values are known through a turn. With none, no text is shown.
    if (!turn)
      return { ...result, conflicts: result.conflicts.map(({ path, reason }) => ({ path, reason })) };
    return await maskConflicts(store, turn, result);
  }

  /** Starts an ordinary turn in the workspace, with its own verdict and undo, that merges the task's work. */
  async apply(
    task: TaskRow,
    { on_conflict, seen, ...options }: TaskMerge,
    context: TaskContext & { message?: string } = {},
  ): Promise<RunningTurn> {
    const store = this.#store;
    const { name, workspace } = task;
    const read = await this.#readForApply(task, { ...context, wait: options.wait });
    const executor = mergeExecutor(store, { name, command: `chimera task apply ${name}` }, (turn) =>
      applyTask(store, read, turn, { on_conflict, seen }),
    );
    const title = store.sessions.latestIn(task.id).find(({ provider }) => provider !== 'command')?.title;
    const message = context.message ?? `Apply task ${name}${title ? `: ${title}` : ''}`;
    return this.#start({ ...options, workspace, task: false }, message, { ...context, executor });
  }

  /** Starts a turn in the task that merges what has changed in the workspace since. */
  async update(
    task: TaskRow,
    { on_conflict, seen, ...options }: TaskMerge,
    context: TaskContext & { marks?: boolean } = {},
  ): Promise<RunningTurn> {
    const store = this.#store;
    const { id, name, workspace } = task;
    const executor = mergeExecutor(store, { name, command: `chimera task update ${name}` }, async (turn) => {
      const origin = findCheckout(store, workspace)!;
      const { id: theirs } = await snapshotsOf(origin).snapshot({
        limits: (await this.#settings(task)).snapshot,
      });
      const update = { task: store.tasks.get(id), origin, theirs, marks: context.marks ?? false };
      const merged = await updateTask(store, update, turn, { on_conflict, seen });
      // What came in may name the workspace's path.
      store.tasks.update(id, { repointed: false });
      return merged;
    });
    return this.#start({ ...options, workspace, task: name }, "Take in the workspace's later changes", {
      ...context,
      executor,
    });
  }

  /** Updates the task, and starts the turn in which its agent resolves the conflicts. With none, gives the update. */
  async resolve(task: TaskRow, request: TaskResolve, context: TaskContext = {}): Promise<RunningTurn> {
    const store = this.#store;
    const {
      provider: _agent,
      provider_command: _command,
      interactive: _asks,
      questions: _answers,
      ...options
    } = request;
    const session = store.sessions.latestIn(task.id).find(({ provider }) => provider !== 'command');
    const setup = { ...request, workspace: task.workspace, task: task.name, session_id: session?.id };
    // A missing agent stops it before any marker is written.
    await planTurn(store, task.workspace, setup, context);
    const updating = await this.update(task, { ...options, verify: false }, { ...context, marks: true });
    const { error, stopped_reason } = await updating.receipt;
    const open = await unresolvedIn(store, task, store.operations.head(task.id)!);
    return error || stopped_reason !== 'end_turn' || open.length === 0
      ? updating
      : this.#start(setup, resolveMessage(open), context);
  }

  async #start(setup: PlanRequest, message: string, context: TurnContext) {
    return this.#host.startTurn(await this.plan(setup, context), { message }, context);
  }

  /** Plans a turn, and gets its task ready if it has one. */
  async plan(setup: PlanRequest, context: TurnContext, planned?: TurnPlan) {
    const plan = planned ?? (await planTurn(this.#store, this.#workspace, setup, context));
    if (!plan.task) return plan;
    await this.#open(plan, context);
    if (plan.task.id !== null) return plan;
    const made = await planTurn(this.#store, this.#workspace, setup, context);
    const task = this.#store.tasks.get(made.task!.id!);
    const lacking = snapshotsOf(task)
      .uncovered(task.start.workspace)
      .map(([path]) => path);
    if (lacking.length > 0)
      made.notices.push({
        code: 'task_lacks',
        message: sentence`The task lacks what snapshots leave out: ${listPaths(lacking)}`,
      });
    return made;
  }

  /** Frees its folder and its name. Unless `force` is given, it refuses one that holds work. */
  async drop(found: TaskRow, { force = false } = {}, context: TaskContext = {}) {
    const store = this.#store;
    await this.#locked(found, { ...context, wait: DROP_WAIT_SECONDS }, async (task, { snapshot: limits }) => {
      if (task.dropped_at !== null) return;
      // Its agents may still write, and what they started may still run.
      for (const { id } of store.sessions.latestIn(task.id)) await this.#host.agents.close(id);
      if (!force && !hasExpired(store, task)) await refuseDiscard(store, task, limits);
      await dropTask(store, task, limits);
    });
  }

  /** Takes back the latest drop of a task with this name. */
  async restore(name: string, workspace?: string, context: TaskContext = {}): Promise<Task> {
    const store = this.#store;
    const origin = findCheckout(store, this.#folder(workspace));
    const dropped = (origin ? store.tasks.named(origin, name) : []).filter(
      ({ dropped_at }) => dropped_at !== null,
    );
    const found = dropped.sort((a, b) => a.dropped_at! - b.dropped_at!).at(-1);
    if (!found)
      throw notFound(
        'unknown_task',
        sentence`No task "${name}" was dropped.`,
        '`chimera task list --all` shows those that were.',
      );
    await this.#locked(found, context, async (task, { snapshot: limits }) => {
      if (hasExpired(store, task)) throw taskExpired(task);
      store.durably(() => {
        refuseTaken(store, origin!, name, task.folder);
        pinForTask(task, [lastSeen(store, task), ...Object.values(task.start)]);
        spareTask(store, task, sparedFor(task).sparedUntilMs);
        store.tasks.setDropped(task.id, null);
      });
      await unpark(store, store.tasks.get(task.id), limits);
    });
    return this.get(name, workspace);
  }
}
