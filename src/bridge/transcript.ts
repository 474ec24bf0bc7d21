import { resolve } from 'node:path';
import type * as acp from '@agentclientprotocol/sdk';
import { parsePatch } from 'diff';
import { exactLine, exactText } from '../client/show-controls.ts';
import { questionLines } from '../client/question-values.ts';
import type { ToolCall, TurnEvent } from '../contract/event.ts';
import type { Permission } from '../contract/permission.ts';
import { wholeText } from '../platform/terminal-text.ts';
import { codeBlock, receiptMarkdown } from '../turns/report/markdown.ts';

/** Editors cap the size of a message. */
const CHUNK = /[^]{1,1000000}/gu;

export const textUpdates = (
  text: string,
  sessionUpdate: 'agent_message_chunk' | 'user_message_chunk' = 'agent_message_chunk',
) =>
  (text.match(CHUNK) ?? []).map((text): acp.SessionUpdate => ({
    sessionUpdate,
    content: { type: 'text', text },
  }));

export const aside = (text: string) => textUpdates(`\n\n> ${text.replaceAll('\n', '\n> ')}\n\n`);

const textContent = (text: string): acp.ToolCallContent => ({
  type: 'content',
  content: { type: 'text', text },
});

/** Turns one turn's events back into the protocol's updates. */
export class Transcript {
  readonly #turnId: string;
  readonly #workspace: string;
  readonly #calls = new Map<string, { call: ToolCall; diffs: acp.ToolCallContent[] }>();
  /** What a waiting request shows, by call. An update of the call must not replace it. */
  readonly #asked = new Map<string, { request: string; content: acp.ToolCallContent[] }>();

  constructor(turnId: string, workspace: string) {
    this.#turnId = turnId;
    this.#workspace = workspace;
  }

  updates({ event, data, id }: TurnEvent): acp.SessionUpdate[] {
    switch (event) {
      case 'token':
        return textUpdates(data.text);
      case 'tool': {
        const known = this.#calls.get(data.id);
        this.#calls.set(data.id, { call: data, diffs: known?.diffs ?? [] });
        const call = this.#describe(data.id);
        return [
          known ? { sessionUpdate: 'tool_call_update', ...call } : { sessionUpdate: 'tool_call', ...call },
        ];
      }
      case 'edit':
        return this.#edit(data.path, data.patch, id);
      case 'permission':
        for (const [call, { request }] of this.#asked) if (request === data.id) this.#asked.delete(call);
        return [];
      case 'question':
        if (!data.reason) return [];
        return aside(
          `The agent asked:\n${codeBlock(questionLines(data).join('\n'))}\n${data.reason} You can answer in your next message.`,
        );
      case 'plan':
        return [
          { sessionUpdate: 'plan', entries: data.entries.map((entry) => ({ ...entry, priority: 'medium' })) },
        ];
      case 'notice':
        // The editor shows the mode itself.
        return data.code === 'mode_may_not_ask' ? [] : aside(data.message);
      case 'done':
        return textUpdates(`\n\n${receiptMarkdown(data)}`);
      default:
        return [];
    }
  }

  /** The call that a request is about, so that the editor shows its buttons there. */
  permissionSubject({ id, title, kind, paths, detail, edits, folder, reason, armed_by }: Permission): {
    toolCall: acp.ToolCall;
    announced: boolean;
  } {
    const open = [...this.#calls.values()].map(({ call }) => call).filter(({ ok }) => ok === null);
    const alike = open.filter((call) => call.kind === kind);
    const call = open.findLast((call) => call.title === title) ?? (alike.length === 1 ? alike[0] : undefined);
    const texts = [
      detail && !edits && (kind === 'leave_plan' ? detail : codeBlock(exactText(detail))),
      folder && `It runs in:\n${codeBlock(exactText(folder))}`,
      armed_by && codeBlock(exactText(reason ?? armed_by)),
    ];
    const content = [
      ...(edits ?? []).flatMap(({ path, patch }) => this.#diffs(path, patch)),
      ...texts.flatMap((text) => (text ? textContent(text) : [])),
    ];
    if (call) this.#asked.set(call.id, { request: id, content });
    return {
      announced: call !== undefined,
      toolCall: {
        toolCallId: this.#id(call?.id ?? `permission-${id}`),
        title: exactLine(title),
        kind: kind === 'leave_plan' ? 'switch_mode' : kind,
        rawInput: call?.arguments,
        locations: this.#locations(paths),
        content,
      },
    };
  }

  #edit(path: string, patch: string, eventId: number): acp.SessionUpdate[] {
    const diffs = this.#diffs(path, patch);
    const owner = [...this.#calls.values()].findLast(({ call }) => call.paths.includes(path));
    if (owner) {
      owner.diffs.push(...diffs);
      return [{ sessionUpdate: 'tool_call_update', ...this.#describe(owner.call.id) }];
    }
    const call = {
      toolCallId: this.#id(`edit-${eventId}`),
      title: `Edit ${path}`,
      locations: this.#locations([path]),
    };
    return [{ sessionUpdate: 'tool_call', ...call, kind: 'edit', status: 'completed', content: diffs }];
  }

  #describe(id: string): acp.ToolCall {
    const { call, diffs } = this.#calls.get(id)!;
    return {
      toolCallId: this.#id(id),
      title: exactLine(call.title),
      name: call.name,
      kind: call.kind,
      status: call.status,
      rawInput: call.arguments ?? undefined,
      locations: this.#locations(call.paths),
      content:
        this.#asked.get(id)?.content ??
        (diffs.length > 0 || !call.observation ? [...diffs] : [textContent(codeBlock(call.observation))]),
    };
  }

  /** Each hunk as a fragment, since the protocol has texts where events have patches. */
  #diffs(path: string, patch: string): acp.ToolCallContent[] {
    try {
      return parsePatch(patch).flatMap(({ oldFileName, hunks }) =>
        hunks.map(({ lines }) => {
          const side = (mark: string) =>
            lines
              .flatMap((line) => (line[0] === ' ' || line[0] === mark ? `${line.slice(1)}\n` : []))
              .join('');
          const oldText = oldFileName === '/dev/null' ? null : side('-');
          return { type: 'diff', path: resolve(this.#workspace, path), oldText, newText: side('+') };
        }),
      );
    } catch {
      // A very long patch was shortened, and no longer parses.
      return [textContent(codeBlock(wholeText(patch), 'diff'))];
    }
  }

  #locations(paths: string[]): acp.ToolCallLocation[] {
    return paths.map((path) => ({ path: resolve(this.#workspace, path) }));
  }

  /** An editor needs ids that are unique in the whole conversation. */
  #id(id: string): string {
    return `${this.#turnId}-${id}`;
  }
}
