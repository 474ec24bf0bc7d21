import type * as acp from '@agentclientprotocol/sdk';
import type { Permission } from '../../contract/permission.ts';
import type { TurnHost, TurnInput } from '../executor.ts';
import { codexGrants } from './codex-grants.ts';
import { toQuestion } from './elicitation.ts';
import { seenPath } from '../../sandbox/policy.ts';
import { readTextFile, writeTextFile } from './files.ts';
import { againstDisk } from './proposed-edits.ts';
import { type Place, ReportedCall } from './reported-call.ts';

/** Every event repeats a call's output so far, so one that only adds output waits its turn. */
const OUTPUT_INTERVAL_MS = 250;

const PERMISSION_KINDS: Partial<Record<acp.ToolKind, Permission['kind']>> = {
  read: 'read',
  search: 'read',
  execute: 'execute',
  fetch: 'fetch',
};

interface Tracked {
  call: ReportedCall;
  /** `shape` is empty until the agent has reported the call. */
  shown: { shape: string; observation: string | null; atMs: number };
  editsShown: boolean;
  tainted: boolean;
}

/**
 * Joins an agent to one turn's host: its updates become events, and its requests go through the gate.
 * It stays in place after the turn, so that what comes late is recorded as late.
 */
export class TurnLink {
  readonly host: TurnHost;
  sawToolCall = false;
  /** The agent has said something since it last began a tool call. */
  answered = false;
  readonly #place: Place;
  readonly #policy: TurnInput['policy'];
  readonly #signal: AbortSignal;
  readonly #mcpServers: string[];
  readonly #calls = new Map<string, Tracked>();
  #lastMessage: { id: string; endsLine: boolean } | undefined;

  /** Calls that the turn before left open may still end in this one. */
  constructor(input: TurnInput, host: TurnHost, signal: AbortSignal, previous?: TurnLink) {
    this.host = host;
    this.#place = {
      workspace: seenPath(input.policy, input.workspace),
      cwd: seenPath(input.policy, input.cwd),
    };
    this.#policy = input.policy;
    this.#signal = signal;
    this.#mcpServers = Object.keys(input.settings.mcp_servers);
    if (previous)
      for (const [id, tracked] of previous.#calls) if (!tracked.call.finished) this.#calls.set(id, tracked);
  }

  notice(code: string, message: string): void {
    this.host.emit({ event: 'notice', data: { code, message } });
  }

  update(update: acp.SessionUpdate): void {
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
        return this.#say(update);
      case 'tool_call':
        this.answered = false;
        // Some agents use an id again for a new call.
        if (this.#calls.get(update.toolCallId)?.call.finished) this.#calls.delete(update.toolCallId);
        return this.#toolCall(update);
      case 'tool_call_update':
        return this.#toolCall(update);
      case 'plan': {
        const entries = update.entries.map(({ content, status }) => ({ content, status }));
        return this.host.emit({ event: 'plan', data: { entries } });
      }
      case 'notice':
        return this.notice('agent_notice', [update.title, update.description].filter(Boolean).join(': '));
    }
  }

  async permission(
    { toolCall, options }: acp.RequestPermissionRequest,
    withdrawn: AbortSignal,
  ): Promise<acp.RequestPermissionResponse> {
    const cancelled = { outcome: { outcome: 'cancelled' } } as const;
    if (this.#signal.aborted || withdrawn.aborted) return cancelled;
    // Some agents describe a call only here, and later say no more than how it ended.
    const tracked = this.#track(toolCall.toolCallId);
    const { call } = tracked;
    call.apply(toolCall);
    // Option ids differ between agents; their kinds do not.
    const option = (kind: acp.PermissionOptionKind) => options.find((option) => option.kind === kind);
    const diffs = await againstDisk(call.diffs, {
      host: this.host,
      policy: this.#policy,
      everywhere: call.replacesAll,
    });
    const { answer } = await this.host.authorize({
      title: call.title,
      kind: call.leavesPlan ? 'leave_plan' : call.writes ? 'edit' : (PERMISSION_KINDS[call.kind] ?? 'other'),
      paths: call.paths,
      ...(diffs.length > 0 ? { edits: call.edits(diffs) } : { detail: call.detail, folder: call.folder }),
      grants: codexGrants(toolCall.rawInput, this.#place.cwd),
      withdrawn,
      refusal: option('allow_once') ? undefined : 'The agent offered no way to allow it just once.',
    });
    call.denied = answer !== 'allowed';
    if (this.#signal.aborted) return cancelled;
    if (tracked.shown.shape)
      this.#toolCall({ toolCallId: call.id, status: call.denied ? 'failed' : 'in_progress' });
    else this.#account(tracked);
    if (withdrawn.aborted) return cancelled;
    const chosen = call.denied ? (option('reject_once') ?? option('reject_always')) : option('allow_once');
    return chosen ? { outcome: { outcome: 'selected', optionId: chosen.optionId } } : cancelled;
  }

  async question(
    request: acp.CreateElicitationRequest,
    withdrawn: AbortSignal,
  ): Promise<acp.CreateElicitationResponse> {
    if (withdrawn.aborted) return { action: 'cancel' };
    const { values } = await this.host.ask({ ...toQuestion(request), withdrawn });
    if (values) return { action: 'accept', content: values };
    // After a decline the agent goes on without an answer. After a cancel it gives up the call.
    return { action: this.#signal.aborted || withdrawn.aborted ? 'cancel' : 'decline' };
  }

  read(request: acp.ReadTextFileRequest): Promise<acp.ReadTextFileResponse> {
    return readTextFile(this.host, this.#place.cwd, request);
  }

  write(request: acp.WriteTextFileRequest): Promise<void> {
    // A fetch that was never reported as started may have run all the same.
    for (const tracked of this.#calls.values())
      if (tracked.shown.shape && tracked.call.status === 'pending') this.#taint(tracked);
    return writeTextFile(this.host, this.#place.cwd, request);
  }

  /** Accounts for the calls that the agent left open. Once it is gone, they can only have failed. */
  settle(agentGone: boolean): void {
    for (const tracked of this.#calls.values()) {
      if (!tracked.shown.shape) this.#calls.delete(tracked.call.id);
      if (!tracked.shown.shape || tracked.call.finished) continue;
      if (agentGone) this.#toolCall({ toolCallId: tracked.call.id, status: 'failed' });
      else {
        this.#taint(tracked);
        this.#showEdits(tracked);
      }
    }
  }

  #say({ content, messageId }: acp.ContentChunk): void {
    const text = content.type === 'text' ? content.text : content.type === 'resource_link' ? content.uri : '';
    if (!text) return;
    this.answered ||= text.trim() !== '';
    const last = this.#lastMessage;
    const startsMessage = messageId && last && last.id !== messageId && !last.endsLine;
    if (messageId) this.#lastMessage = { id: messageId, endsLine: text.endsWith('\n') };
    this.host.emit({ event: 'token', data: { text: startsMessage ? `\n\n${text}` : text } });
  }

  #track(id: string): Tracked {
    const tracked = this.#calls.get(id) ?? {
      call: new ReportedCall(id, this.#place),
      shown: { shape: '', observation: null, atMs: 0 },
      editsShown: false,
      tainted: false,
    };
    this.#calls.set(id, tracked);
    return tracked;
  }

  #toolCall(update: acp.ToolCallUpdate): void {
    const tracked = this.#track(update.toolCallId);
    this.sawToolCall = true;
    tracked.call.apply(update);
    this.#showCall(tracked);
    if (tracked.call.status !== 'pending') this.#taint(tracked);
    if (tracked.call.status === 'completed') this.#showEdits(tracked);
  }

  #showCall(tracked: Tracked): void {
    const data = tracked.call.toEvent();
    const now = {
      shape: JSON.stringify({ ...data, observation: null }),
      observation: data.observation,
      atMs: performance.now(),
    };
    const { shape, observation, atMs } = tracked.shown;
    const outputIsDue =
      now.observation !== observation && (tracked.call.finished || now.atMs - atMs > OUTPUT_INTERVAL_MS);
    if (now.shape === shape && !outputIsDue) return;
    tracked.shown = now;
    this.host.emit({ event: 'tool', data });
  }

  #showEdits(tracked: Tracked): void {
    if (tracked.editsShown || tracked.call.denied) return;
    for (const data of tracked.call.edits()) {
      tracked.editsShown = true;
      this.host.emit({ event: 'edit', data });
    }
  }

  /** For a call that is known only from its permission request. */
  #account(tracked: Tracked): void {
    const { call } = tracked;
    if (call.writes && !call.denied) for (const path of call.paths) this.host.mention(path);
    this.#taint(tracked);
  }

  #taint(tracked: Tracked): void {
    const source = !tracked.tainted && !tracked.call.denied && tracked.call.taintSource(this.#mcpServers);
    if (!source) return;
    tracked.tainted = true;
    this.host.taint(source);
  }
}
