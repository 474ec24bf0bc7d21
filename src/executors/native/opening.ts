import { errorMessage } from '../../platform/errors.ts';
import { sentence } from '../../platform/sentence.ts';
import { type Message, transcript, userMessage } from './history.ts';
import { recallFacts } from './memory/recall.ts';
import { withLf } from './text-file.ts';
import { notify, type Turn } from './turn.ts';
import { retell } from './untrusted.ts';

/** The map goes in the message, where it leaves the cached history valid. Files that the history shows alike are left out. */
async function mapSection(turn: Turn, history: Message[], cleanup: AsyncDisposableStack): Promise<string> {
  const { input, signal, pageLength } = turn;
  if (input.settings.repo_map === false) return '';
  try {
    const { repoMap } = await import('./repo-map/repo-map.ts');
    const ended = new AbortController();
    const { blocks, indexed } = await repoMap({
      policy: input.policy,
      message: input.message,
      maxLength: pageLength / 6,

      signal: AbortSignal.any([signal, ended.signal]),
    });
    cleanup.defer(async () => {
      ended.abort();
      await Promise.allSettled([indexed]);
    });
    const shown = transcript(history.filter(({ role }) => role === 'user'));
    const fresh = blocks.filter((block) => !shown.includes(block));
    return fresh.length > 0
      ? `Repo map (some files and their main symbols, by line):\n${fresh.join('\n')}`
      : '';
  } catch (error) {
    signal.throwIfAborted();
    notify(turn, 'repo_map_failed', sentence`Going on without the repo map: ${errorMessage(error)}`);
    return '';
  }
}

/** The user's message, after all that the model should know when it reads it. `history` is null where none was kept. */
export async function openingMessage(
  turn: Turn,
  history: Message[] | null,
  cleanup: AsyncDisposableStack,
): Promise<Message> {
  const { input, host } = turn;
  const earlier = history ? input.catchUp : input.fullDigest();
  const sections = [
    await mapSection(turn, history ?? [], cleanup),
    earlier && retell(host, earlier),
    recallFacts(turn, input.message, [...turn.meter.factsUsed]),
    ...input.attachments.map(
      (part) => part.type === 'file' && `The file ${part.path}:\n${withLf(part.text)}`,
    ),
  ].filter(Boolean);
  const context = sections.length > 0 ? `<context>\n${sections.join('\n\n')}\n</context>\n\n` : '';
  const images = input.attachments.filter((part) => part.type === 'image');
  return userMessage(host.mask(context + input.message).toWellFormed(), images);
}
