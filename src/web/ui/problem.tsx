import { CircleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ErrorInfo } from '../../contract/error.ts';
import { say } from '../i18n/server/say.ts';
import { CopyButton } from './copy.tsx';
import { InlineCode } from './inline-code.tsx';

export function Problem({ error, children }: { error: ErrorInfo; children?: ReactNode }) {
  const [message, fix] = [say(error.message), say(error.fix)];
  return (
    <div
      role="alert"
      className="flex items-start gap-2 rounded-lg border border-bad/25 bg-bad/5 py-1 pr-1 pl-3"
    >
      <CircleAlert className="mt-1.75 text-bad" />
      <div className="min-w-0 flex-1 py-1 wrap-anywhere whitespace-pre-wrap">
        <p className="font-medium">
          <InlineCode text={message} />
        </p>
        <p className="text-soft">
          <InlineCode text={fix} />
        </p>
      </div>
      {children ?? <CopyButton text={`${message}\n${fix}`} />}
    </div>
  );
}
