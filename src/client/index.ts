import type { AgentFeatures } from '../contract/agent.ts';
import type { Change } from '../contract/change.ts';
import type {
  CommitPreview,
  CommitRequest,
  Committed,
  PullRequest,
  PullRequestPreview,
  PullRequestRequest,
} from '../contract/commit.ts';
import type { Doctor, GcResult } from '../contract/doctor.ts';
import type { TurnEvent } from '../contract/event.ts';
import type { LineRange, LinesNow } from '../contract/line-range.ts';
import type { BlameLine, RunningTurnInfo } from '../contract/history.ts';
import type { MemoryFact } from '../contract/native.ts';
import type { NextTurn } from '../contract/next-turn.ts';
import type { Provider, TurnOptions, TurnRequest, TurnSetup } from '../contract/options.ts';
import type { QuestionValues } from '../contract/question.ts';
import type { ApplyRequest, Race, RaceRequest, RaceSummary } from '../contract/race.ts';
import type { Receipt } from '../contract/receipt.ts';
import type { Health, ServerInfo, SignIn, StartedTurn } from '../contract/server.ts';
import type { Session, SessionDetail } from '../contract/session.ts';
import type { NewTask, Task, TaskMerge, TaskResolve } from '../contract/task.ts';
import type { FileDiff, UndoRequest, UndoResult } from '../contract/undo.ts';
import type { FolderListing, Trust, WorkspaceEntry } from '../contract/workspace.ts';
import type { Verdict } from '../contract/verdict.ts';
import { type EventOptions, followActivity, followRace, followTurn, type StreamOptions } from './streams.ts';
import { type Call, type ClientOptions, createTransport } from './transport.ts';

export { ApiError } from './error.ts';
export type { ClientOptions, EventOptions, StreamOptions };
export type * from '../contract/agent.ts';
export type * from '../contract/change.ts';
export type * from '../contract/commit.ts';
export type * from '../contract/doctor.ts';
export type * from '../contract/error.ts';
export type * from '../contract/event.ts';
export type * from '../contract/line-range.ts';
export type * from '../contract/history.ts';
export type * from '../contract/native.ts';
export type * from '../contract/next-turn.ts';
export type * from '../contract/options.ts';
export type * from '../contract/permission.ts';
export type * from '../contract/question.ts';
export type * from '../contract/race.ts';
export type * from '../contract/receipt.ts';
export type * from '../contract/sandbox.ts';
export type * from '../contract/sentence.ts';
export type * from '../contract/server.ts';
export type * from '../contract/session.ts';
export type * from '../contract/task.ts';
export type * from '../contract/undo.ts';
export type * from '../contract/verdict.ts';
export type * from '../contract/workspace.ts';

export type Client = ReturnType<typeof createClient>;

type Turn = Omit<TurnRequest, 'stream'>;

/** A path under /api/code whose values stay one segment each. */
const route = (parts: TemplateStringsArray, ...values: (string | number)[]) =>
  `/api/code/${String.raw(parts, ...values.map(encodeURIComponent))}`;

/** A turn by its id, a conversation, or the turns from one to another. */
export type DiffSubject = string | { session: string } | { from: string; to: string };

function diffRoute(subject: DiffSubject, name: string) {
  if (typeof subject === 'string') return { path: route`turns/${subject}/${name}` };
  return 'session' in subject
    ? { path: route`sessions/${subject.session}/${name}` }
    : { path: route`turns/${subject.to}/${name}`, from: subject.from };
}

/** Trades the code of an `app_url` (`#sign-in=CODE`) for the token. A code works once. */
export const signIn = (url: string, code: string) =>
  createTransport({ url, token: '' }).json<SignIn>('POST', '/sign-in', { body: { code } });

/** Every method throws an `ApiError`. A `workspace` left out is the server's own. */
export function createClient(options: ClientOptions) {
  const transport = createTransport(options);
  const { json, send, request } = transport;
  const eventBatches = (turnId: string, streamOptions: EventOptions = {}) =>
    followTurn(transport, route`turns/${turnId}/events`, streamOptions);
  const readDiff = (subject: DiffSubject, name: string, query: Call['query']) => {
    const { path, from } = diffRoute(subject, name);
    return request('GET', path, { query: { ...query, from } });
  };

  return {
    health: (challenge?: string) => json<Health>('GET', '/api/health', { query: { challenge } }),
    info: () => json<ServerInfo>('GET', '/api/info'),
    doctor: () => json<Doctor>('GET', '/api/doctor'),
    gc: () => json<GcResult>('POST', '/api/gc'),
    signInLink: (workspace?: string, own_user_only?: boolean) =>
      json<{ app_url: string }>('POST', '/api/sign-in-links', { body: { workspace, own_user_only } }),

    /** Resolves once the snapshot is taken. Follow the turn with `events`. Until then, `signal` withdraws it. */
    startTurn: (turn: Turn, signal?: AbortSignal) =>
      json<StartedTurn>('POST', route`turns`, { body: turn, signal }),
    /** Runs a turn to its end, through dropped connections. */
    async runTurn(turn: Turn, onEvent?: (event: TurnEvent) => void): Promise<Receipt> {
      const { turn_id } = await json<StartedTurn>('POST', route`turns`, { body: turn });
      for await (const batch of eventBatches(turn_id)) for (const event of batch) onEvent?.(event);
      return json<Receipt>('GET', route`turns/${turn_id}`);
    },
    /** A turn's history, then its live events, up to `done`. Reconnects with nothing lost or repeated. */
    async *events(turnId: string, streamOptions?: EventOptions): AsyncGenerator<TurnEvent> {
      for await (const batch of eventBatches(turnId, streamOptions)) yield* batch;
    },
    /** As `events`, with those that arrive together in one array. */
    eventBatches,
    cancel: (turnId: string) => send('POST', route`turns/${turnId}/cancel`),
    /** Unlike `cancel`, this leaves the agent's work a finished turn. */
    stopChecks: (turnId: string) => send('POST', route`turns/${turnId}/stop-checks`),
    answer: (turnId: string, permissionId: string, allow: boolean) =>
      send('POST', route`turns/${turnId}/permissions/${permissionId}`, { body: { allow } }),
    /** Answers one of the agent's questions. null declines it. */
    reply: (turnId: string, questionId: string, values: QuestionValues | null) =>
      send('POST', route`turns/${turnId}/questions/${questionId}`, { body: { values } }),
    /** Makes a running turn's permissions stricter. A looser choice changes nothing. */
    tighten: (turnId: string, permissions: 'ask' | 'deny') =>
      send('POST', route`turns/${turnId}/permissions`, { body: { permissions } }),
    /** An image of the turn's message, by its place in the turn's `attachments`. */
    attachment: async (turnId: string, index: number): Promise<Blob> =>
      (await request('GET', route`turns/${turnId}/attachments/${index}`)).blob(),
    posture: (setup: TurnSetup & Partial<Turn>) => json<NextTurn>('POST', route`posture`, { body: setup }),
    /** What the agent declared when it last ran. */
    features: (provider: Provider, provider_command?: string) =>
      json<AgentFeatures | null>('GET', route`features/${provider}`, { query: { provider_command } }),
    /** Asks the agent itself, without a turn. */
    discoverFeatures: (setup: TurnSetup, signal?: AbortSignal) =>
      json<AgentFeatures | null>('POST', route`features`, { body: setup, signal }),
    /** Makes the sample project, and gives the turn to run in it. */
    demo: () => json<TurnRequest>('POST', route`demo`),

    receipt: (turnId: string) => json<Receipt>('GET', route`turns/${turnId}`),
    log: (query: { workspace?: string; limit?: number; path?: string } = {}) =>
      json<Receipt[]>('GET', route`turns`, { query }),
    /** The turns that are running in or around a workspace. */
    status: (workspace?: string) => json<RunningTurnInfo[]>('GET', route`status`, { query: { workspace } }),
    blame: (query: { workspace?: string; path: string }) => json<BlameLine[]>('GET', route`blame`, { query }),
    /** Runs the checks again. */
    verify: (turnId: string) => json<Receipt>('POST', route`turns/${turnId}/verify`),
    /** Runs the checks on the workspace as it is, with no turn. */
    verifyWorkspace: (body: TurnOptions & { workspace?: string } = {}, signal?: AbortSignal) =>
      json<Verdict>('POST', route`verify`, { body, signal }),
    /** Agrees that the old tests which the turn changed no longer hold. */
    accept: (turnId: string) => json<Receipt>('POST', route`turns/${turnId}/accept`),
    /** A patch that `git apply` accepts. It is bytes, since files need not be UTF-8. */
    patch: async (
      subject: DiffSubject,
      query: { include_ignored?: boolean; include_secrets?: boolean; all?: boolean } = {},
    ): Promise<Blob> => (await readDiff(subject, 'diff', query)).blob(),
    changes: async (subject: DiffSubject, query: { all?: boolean } = {}) =>
      (await (await readDiff(subject, 'changes', query)).json()) as Change[],
    fileDiff: async (subject: DiffSubject, path: string) =>
      (await (await readDiff(subject, 'file-diff', { path })).json()) as FileDiff,
    /** A file's bytes before or after; null where it did not exist. */
    async fileSide(subject: DiffSubject, path: string, side: 'before' | 'after'): Promise<Blob | null> {
      const response = await readDiff(subject, 'file', { path, side });
      return response.status === 204 ? null : response.blob();
    },
    /** Where lines of that version are in the file now; null if the file is gone. */
    linesNow: async (subject: DiffSubject, query: LineRange & { path: string; side: 'before' | 'after' }) =>
      (await (await readDiff(subject, 'lines', query)).json()) as LinesNow | null,
    /** A conflict is a result with `ok: false`, not an error. */
    undo: (revertToken: string, body: UndoRequest = {}) =>
      json<UndoResult>('POST', route`revert/${revertToken}`, { body }),
    redo: (revertToken: string, body: UndoRequest = {}) =>
      json<UndoResult>('POST', route`redo/${revertToken}`, { body }),

    previewCommit: (body: CommitRequest = {}, signal?: AbortSignal) =>
      json<CommitPreview>('POST', route`commit/preview`, { body, signal }),
    /** Commits the agents' changes of a conversation or task, with the user's git. */
    commit: (body: CommitRequest = {}) => json<Committed>('POST', route`commit`, { body }),
    previewPullRequest: (body: PullRequestRequest = {}, signal?: AbortSignal) =>
      json<PullRequestPreview>('POST', route`pr/preview`, { body, signal }),
    /** Commits, pushes, and opens a pull request with the user's `gh`. */
    pullRequest: (body: PullRequestRequest = {}) => json<PullRequest>('POST', route`pr`, { body }),

    sessions: (query: { workspace?: string; search?: string; limit?: number } = {}) =>
      json<Session[]>('GET', route`sessions`, { query }),
    session: (id: string) => json<SessionDetail>('GET', route`sessions/${id}`),
    renameSession: (id: string, title: string) => send('PATCH', route`sessions/${id}`, { body: { title } }),
    deleteSession: (id: string) => send('DELETE', route`sessions/${id}`),
    /** Ends its idle agent, with the servers that it runs. */
    releaseAgent: (id: string) => send('DELETE', route`sessions/${id}/agent`),
    /** What happens in every workspace. Each connection opens with `ready`. */
    activity: (streamOptions: StreamOptions = {}) => followActivity(transport, streamOptions),

    /** A turn with `task` makes its task on first use. */
    tasks: {
      /** Oldest first. `all` adds the attempts of races, and dropped tasks. */
      list: (query: { workspace?: string; all?: boolean } = {}) =>
        json<Task[]>('GET', route`tasks`, { query }),
      create: (body: NewTask) => json<Task>('POST', route`tasks`, { body }),
      get: (name: string, workspace?: string) =>
        json<Task>('GET', route`tasks/${name}`, { query: { workspace } }),
      path: (name: string, workspace?: string) =>
        json<{ path: string }>('POST', route`tasks/${name}/path`, { body: { workspace } }),
      /** What applying would do. A conflict is a result with `ok: false`. */
      preview: (name: string, body: TaskMerge = {}) =>
        json<UndoResult>('POST', route`tasks/${name}/preview`, { body }),
      apply: (name: string, body: TaskMerge = {}) =>
        json<StartedTurn>('POST', route`tasks/${name}/apply`, { body }),
      /** Takes in the workspace's later changes. */
      update: (name: string, body: TaskMerge = {}) =>
        json<StartedTurn>('POST', route`tasks/${name}/update`, { body }),
      /** Updates it, and hands the conflicts to its agent. */
      resolve: (name: string, body: TaskResolve = {}) =>
        json<StartedTurn>('POST', route`tasks/${name}/resolve`, { body }),
      /** Without `force`, one that holds work is refused, as `unapplied_work`. */
      drop: (name: string, query: { workspace?: string; force?: boolean } = {}) =>
        send('DELETE', route`tasks/${name}`, { query }),
      restore: (name: string, workspace?: string) =>
        json<Task>('POST', route`tasks/${name}/restore`, { body: { workspace } }),
    },

    races: {
      /** Newest first: those of one workspace, else of all. */
      list: (workspace?: string) => json<RaceSummary[]>('GET', route`races`, { query: { workspace } }),
      start: (body: RaceRequest) => json<Race>('POST', route`races`, { body }),
      get: (id: string) => json<Race>('GET', route`races/${id}`),
      /** The whole race, now and at each change, until it has ended. */
      events: (id: string, streamOptions: StreamOptions = {}) =>
        followRace(transport, route`races/${id}/events`, streamOptions),
      cancel: (id: string) => json<Race>('POST', route`races/${id}/cancel`),
      apply: (id: string, body: ApplyRequest = {}) =>
        json<StartedTurn>('POST', route`races/${id}/apply`, { body }),
      /** What applying would do. A conflict is a result with `ok: false`. */
      preview: (id: string, body: ApplyRequest = {}) =>
        json<UndoResult>('POST', route`races/${id}/preview`, { body }),
      delete: (id: string) => send('DELETE', route`races/${id}`),
    },

    workspaces: () => json<WorkspaceEntry[]>('GET', route`workspaces`),
    /** Checks the folder and takes its first snapshot in the background. */
    openWorkspace: (path: string) => json<WorkspaceEntry>('POST', route`workspaces`, { body: { path } }),
    /** The folders inside `path`; by default, inside the home folder. */
    folders: (path?: string) => json<FolderListing>('GET', route`folders`, { query: { path } }),
    /** Paths that match `search` loosely, best first. */
    files: (
      query: { workspace?: string; task?: string; search: string; limit?: number },
      signal?: AbortSignal,
    ) => json<string[]>('GET', route`files`, { query, signal }),
    /** The files that `text` mentions as `@path`. */
    mentions: (body: { workspace?: string; task?: string; text: string }) =>
      json<string[]>('POST', route`mentions`, { body }),
    trustStatus: (workspace?: string) => json<Trust>('GET', route`trust`, { query: { workspace } }),
    trust: (body: { workspace?: string; digest: string }) => json<Trust>('POST', route`trust`, { body }),
    /** Keeps the `allow` line of a receipt's `blocked` entry for the workspace. */
    remember: (body: { workspace?: string; allow: string }) => send('POST', route`allowances`, { body }),
    /** What is kept for the workspace, each as its option. */
    allowances: (workspace?: string) => json<string[]>('GET', route`allowances`, { query: { workspace } }),
    forgetAllowance: (query: { workspace?: string; allow: string }) =>
      send('DELETE', route`allowances`, { query }),
    allowHost: (body: { workspace?: string; host: string }) => send('POST', route`allow`, { body }),

    /** The workspace's facts and the user's. */
    facts: (workspace?: string) => json<MemoryFact[]>('GET', route`memory`, { query: { workspace } }),
    /** With `workspace: null`, a fact about the user. */
    addFact: (body: { text: string; workspace?: string | null }) =>
      json<MemoryFact>('POST', route`memory`, { body }),
    editFact: (id: number, text: string) => send('PATCH', route`memory/${id}`, { body: { text } }),
    forgetFact: (id: number) => send('DELETE', route`memory/${id}`),
  };
}
