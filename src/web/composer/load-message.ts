import type { SessionTurn } from '../../client/index.ts';
import { api } from '../state/api.ts';
import { giveBack, readDraft, type Writing } from '../state/drafts.ts';
import { keepImage } from '../state/images.ts';
import { reportFailure } from '../ui/toast.tsx';
import { mentions } from './message.ts';

/** A turn's message with the files and images that went with it. An image that is no longer kept is reported and left out. */
export async function writingOf({ turn_id, message, attachments }: SessionTurn): Promise<Writing> {
  const files = attachments.flatMap((attachment) => (attachment.type === 'file' ? attachment.path : []));
  // A file is attached through its mention, which a message from the command line may lack.
  const unmentioned = files.filter((path) => !mentions(message, path)).map((path) => `@${path}`);
  const images = await Promise.all(
    attachments.flatMap(({ type }, index) =>
      type === 'image' ? api.attachment(turn_id, index).then(keepImage).catch(reportFailure) : [],
    ),
  );
  return {
    text: [message, ...unmentioned].join(' '),
    files,
    images: images.flatMap((id) => id ?? []),
    comments: [],
  };
}

export async function loadMessage(draftKey: string, turn: SessionTurn) {
  const writing = await writingOf(turn);
  // A second press of the key may have been quicker.
  if (!readDraft(draftKey).text) giveBack(draftKey, [writing]);
}
