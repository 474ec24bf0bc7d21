import { StringDecoder } from 'node:string_decoder';
import type { App } from '../runtime/app.ts';
import type { Receipt } from '../contract/receipt.ts';
import { wholeText } from '../platform/terminal-text.ts';
import { codeBlock, receiptMarkdown, undoMarkdown } from '../turns/report/markdown.ts';
import { impliedTurn, type SlashCommand } from '../turns/slash-commands.ts';

const MAX_PATCH_CHARACTERS = 200_000;

interface Place {
  app: App;
  workspace: string;
  /** The conversation's, oldest first. With none, a command means the workspace's latest turn. */
  receipts: Receipt[];
  signal: AbortSignal;
}

/** Carries out one of Chimera's own commands, and answers in Markdown. */
export async function slashReply(
  { name, turn, request }: SlashCommand,
  { app, workspace, receipts, signal }: Place,
) {
  const turnId = app.findTurn(turn ?? impliedTurn(name, receipts)?.turn_id, workspace);
  if (name === 'verify') return receiptMarkdown(await app.verify(turnId, { signal }));
  if (name === 'accept') return receiptMarkdown(await app.accept(turnId));
  if (name === 'diff') return patchMarkdown(app, turnId);
  const result = await app[name](turnId, request, { signal });
  const choice = `\nChoose with \`/${name} --on-conflict keep\` or \`/${name} --on-conflict overwrite\`.\n`;
  return undoMarkdown(result, name, request.dry_run) + (result.conflicts.length > 0 ? choice : '');
}

async function patchMarkdown(app: App, turnId: string): Promise<string> {
  const { patch, omitted } = await app.patch(turnId);
  const decoder = new StringDecoder();
  let text = '';
  for await (const bytes of patch) {
    text += decoder.write(bytes);
    if (text.length > MAX_PATCH_CHARACTERS) break;
  }
  const leftOut = omitted.slice(0, 50).map(({ path, reason }) => `${path}: ${reason}`);
  if (omitted.length > leftOut.length) leftOut.push(`and ${omitted.length - leftOut.length} more`);
  return [
    text ? codeBlock(wholeText(text.slice(0, MAX_PATCH_CHARACTERS)), 'diff') : 'The patch is empty.',
    text.length > MAX_PATCH_CHARACTERS &&
      `That is only its start. \`chimera diff ${turnId}\` prints all of it.`,
    leftOut.length > 0 && `Left out:\n${codeBlock(leftOut.join('\n'))}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}
