import { resolve } from 'node:path';
import type * as acp from '@agentclientprotocol/sdk';
import type { ToolCall } from '../../contract/event.ts';
import type { TaintSource } from '../../contract/permission.ts';
import { quoteArgument } from '../../platform/argv.ts';
import { workspacePath } from '../../platform/paths.ts';
import { isSecretFile } from '../../platform/secret-files.ts';
import { lastWords } from '../../platform/text/clip.ts';
import { unifiedPatch } from '../../platform/text/unified-patch.ts';
import type { TurnInput } from '../executor.ts';

const WEB_TOOL = /^(google_)?web_?(search|fetch)$|^(Web search|Open page|Find in page)\b/i;
const MCP_TOOL = /^mcp(\b|_)|\bMCP Server\)|^(read|list)_?mcp_?resource/i;
const MAX_STREAMED_OUTPUT = 64 * 1024;

export type Place = Pick<TurnInput, 'workspace' | 'cwd'>;

const field = (value: unknown, key: string) => (value as Record<string, unknown> | null | undefined)?.[key];
/** OpenCode puts this form of a server's name before those of its tools. */
const toolPrefix = (server: string) => server.replace(/[^\w-]/g, '_');
const textOf = (value: unknown) => (typeof value === 'string' ? value : undefined);

/** One tool call, as the sum of what the agent has said about it. */
export class ReportedCall {
  readonly id: string;
  kind: acp.ToolKind = 'other';
  status: acp.ToolCallStatus = 'pending';
  /** Its permission was refused, so it did nothing. */
  denied = false;
  readonly #place: Place;
  #name: string | undefined;
  #title = '';
  #input: unknown;
  #locations: string[] = [];
  #diffs: acp.Diff[] = [];
  #text = '';
  #output = '';
  #markedMcp = false;

  constructor(id: string, place: Place) {
    this.id = id;
    this.#place = place;
  }

  apply(update: acp.ToolCallUpdate): void {
    this.kind = update.kind ?? this.kind;
    this.status = update.status ?? this.status;
    this.#title = update.title ?? this.#title;
    // Gemini CLI gives the tool's name only as the start of the id.
    this.#name = update.name ?? this.#name ?? /^(?!call_|toolu_)([\w.-]+?)__/.exec(this.id)?.[1];
    this.#input = update.rawInput ?? this.#input;
    this.#markedMcp ||= update._meta?.is_mcp_tool_call === true;
    if (update.locations) this.#locations = update.locations.map(({ path }) => path);
    if (update.content) {
      const diffs = update.content.filter((block) => block.type === 'diff');
      if (diffs.length > 0) this.#diffs = diffs;
      this.#text = update.content.flatMap(blockText).join('\n');
    } else if (this.finished && update.rawOutput !== undefined) {
      this.#text = textOf(update.rawOutput) ?? textOf(field(update.rawOutput, 'output')) ?? this.#text;
    }
    // Codex streams a command's output here, although the terminal capability is declined.
    const delta = textOf(field(update._meta?.terminal_output_delta, 'data'));
    if (delta) this.#output += delta;
    if (this.#output.length > 2 * MAX_STREAMED_OUTPUT)
      this.#output = `[Earlier output left out]\n${lastWords(this.#output, MAX_STREAMED_OUTPUT)}`;
  }

  get finished(): boolean {
    return this.status === 'completed' || this.status === 'failed';
  }

  get writes(): boolean {
    return ['edit', 'delete', 'move'].includes(this.kind) || this.#diffs.length > 0;
  }

  get leavesPlan(): boolean {
    const names = `${this.#name} ${this.#title}`;
    if (this.kind === 'switch_mode') return !/enter.?plan|plan.?enter/i.test(names);
    return this.kind === 'other' && /\b(exit_?plan_?mode|plan_exit)\b/i.test(names);
  }

  /** Absolute. */
  get paths(): string[] {
    const named = [...this.#locations, ...this.#diffs.map(({ path }) => path)];
    const inInput = ['file_path', 'filePath', 'filepath', 'path'].flatMap(
      (key) => textOf(field(this.#input, key)) ?? [],
    );
    const paths = named.length > 0 || !(this.writes || this.kind === 'read') ? named : inInput;
    return [...new Set(paths.map((path) => resolve(this.#place.cwd, path)))];
  }

  get title(): string {
    // Some agents quote the edited text in the title.
    if (this.writes && this.paths.some(isSecretFile))
      return `Edit ${this.paths.map((path) => workspacePath(this.#place.workspace, path)).join(', ')}`;
    return this.#title || this.#name || this.kind;
  }

  /** The command, URL or plan that a permission request is about. Of any other call, all its arguments. */
  get detail(): string | undefined {
    const command = field(this.#input, 'command');
    if (this.kind === 'execute')
      return Array.isArray(command)
        ? command.map(String).map(quoteArgument).join(' ')
        : (textOf(command) ?? this.#title);
    const stated = textOf(field(this.#input, this.leavesPlan ? 'plan' : 'url'));
    if (stated && (this.leavesPlan || this.kind === 'fetch')) return stated;
    const input = Object.keys(this.#input ?? {}).length > 0 ? JSON.stringify(this.#input, null, 2) : '';
    return (this.leavesPlan ? this.#text || input : input || this.#text) || undefined;
  }

  /** Where a command runs, if the agent names another folder than the turn's. Gemini CLI says it only in words. */
  get folder(): string | undefined {
    if (this.kind !== 'execute') return undefined;
    const named = ['cwd', 'workdir'].map((key) => textOf(field(this.#input, key))).find(Boolean);
    const folder = resolve(this.#place.cwd, named ?? /^\[in (.+?)\]/.exec(this.#text)?.[1] ?? '');
    return folder === this.#place.cwd ? undefined : workspacePath(this.#place.workspace, folder) || '.';
  }

  /** As the agent gave them, with absolute paths. */
  get diffs(): acp.Diff[] {
    return this.#diffs.map((diff) => ({ ...diff, path: resolve(this.#place.cwd, diff.path) }));
  }

  /** Its diff shows one place of an edit that is made wherever it fits. */
  get replacesAll(): boolean {
    return field(this.#input, 'replace_all') === true;
  }

  edits(diffs = this.diffs): { path: string; patch: string }[] {
    return diffs.map((diff) => {
      const path = workspacePath(this.#place.workspace, diff.path);
      return { path, patch: unifiedPatch(path, diff.oldText ?? null, diff.newText) };
    });
  }

  /** Where untrusted content comes from, if this call brings any. No two agents mark that alike. */
  taintSource(mcpServers: string[]): TaintSource | null {
    const name = this.#name ?? this.#title;
    if (this.id.startsWith('mcp_startup.')) return null;
    // Only a tool of no known kind has its name for a title; a read's title may be any file's name.
    const bare = this.#name ?? (this.kind === 'other' ? this.#title : '');
    const isMcp =
      this.#markedMcp ||
      name.startsWith('mcp__') ||
      MCP_TOOL.test(bare) ||
      (this.kind === 'other' && mcpServers.some((server) => bare.startsWith(`${toolPrefix(server)}_`)));
    if (isMcp) return { kind: 'mcp', source: name };
    const isWeb = this.kind === 'fetch' || (['search', 'other'].includes(this.kind) && WEB_TOOL.test(name));
    if (!isWeb) return null;
    return { kind: 'web', source: textOf(field(this.#input, 'url')) ?? this.title };
  }

  toEvent(): ToolCall {
    const observation = this.#output || (this.status === 'pending' ? '' : this.#text);
    // An edit's text can arrive before its path, which may turn out to be a secret file.
    const hideInput = this.writes && this.paths.length === 0 && !this.finished;
    return {
      id: this.id,
      name: this.#name ?? (this.kind === 'other' ? this.title : this.kind),
      title: this.title,
      kind: this.kind === 'switch_mode' ? 'other' : this.kind,
      paths: this.paths,
      arguments: hideInput ? null : (this.#input ?? null),
      status: this.status,
      ok: this.finished ? this.status === 'completed' : null,
      observation: observation || null,
    };
  }
}

function blockText(block: acp.ToolCallContent): string[] {
  if (block.type !== 'content' || block.content.type !== 'text') return [];
  // Claude Code fences output for an editor's Markdown view.
  return [/^(`{3,})\w*\n([^]*)\n\1$/.exec(block.content.text)?.[2] ?? block.content.text];
}
