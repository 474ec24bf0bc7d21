import { resolve } from 'node:path';
import type { Attachment } from '../contract/options.ts';
import type { PromptPart } from '../executors/executor.ts';
import { checkFileAccess } from '../sandbox/file-rules.ts';
import type { ChildPolicy } from '../sandbox/policy.ts';
import { usageError } from '../platform/errors.ts';
import { statIfPresent } from '../platform/real-path.ts';
import { sentence } from '../platform/sentence.ts';
import { readRegularFile } from './host/files.ts';

export const MAX_MENTION_BYTES = 1024 * 1024;

/** Reads the mentioned files, under the same rules as any read on an agent's behalf. */
export const readAttachments = (attachments: Attachment[], policy: ChildPolicy): Promise<PromptPart[]> =>
  Promise.all(
    attachments.map(async (attachment): Promise<PromptPart> => {
      if (attachment.type === 'image')
        return { type: 'image', mediaType: attachment.media_type, base64: attachment.data };
      const { path } = attachment;
      const refuse = (problem: string, fix: string) =>
        usageError('bad_attachment', sentence`${path} cannot be attached: ${problem}`, fix);
      const access = checkFileAccess(policy, resolve(policy.workspace, path), 'read');
      if (!access.allowed) throw refuse(access.reason, access.fix);
      const nameIt = 'Name it in the message instead, and the agent can open it.';
      if ((statIfPresent(access.realPath)?.size ?? 0) > MAX_MENTION_BYTES)
        throw refuse(sentence`it is larger than 1 MiB.`, nameIt);
      const content = await readRegularFile(access.realPath);
      if (!content)
        throw refuse(sentence`there is no such file.`, 'Give its path from the root of the workspace.');
      if (content.includes(0)) throw refuse(sentence`it is not text.`, nameIt);
      return { type: 'file', path, text: new TextDecoder().decode(content) };
    }),
  );
