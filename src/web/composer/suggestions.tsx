import fuzzysort from 'fuzzysort';
import { FileText } from 'lucide-react';
import type { AgentFeatures } from '../../client/index.ts';
import { api } from '../state/api.ts';
import { useLoaded } from '../state/loaded.ts';
import { FilePath } from '../ui/badges.tsx';
import type { Option } from '../ui/option-list.tsx';

const MAX_SUGGESTIONS = 30;

interface Input {
  workspace: string;
  task?: string;
  /** The draft up to the caret. */
  typed: string;
  commands: AgentFeatures['commands'];
  /** Replaces the last `length` characters before the caret. */
  complete(length: number, text: string, file?: string): void;
}

/** Files after an `@`, and the agent's commands after a `/` that opens the message. */
export function useSuggestions({ workspace, task, typed, commands, complete }: Input): Option[] {
  const mention = /(?:^|[\s(])@([^\s@]*)$/.exec(typed.slice(-300))?.[1];
  const command = /^\/(\S*)$/.exec(typed)?.[1];
  const files = useLoaded([workspace, mention], (signal) =>
    mention === undefined
      ? []
      : api.files({ workspace, task, search: mention, limit: MAX_SUGGESTIONS }, signal),
  );
  if (command !== undefined) {
    const found = command ? fuzzysort.go(command, commands, { key: 'name' }).map(({ obj }) => obj) : commands;
    return found.map(({ name, description, hint }) => ({
      key: name,
      pick: () => complete(typed.length, `/${name} `),
      content: (
        <>
          <code className="shrink-0 text-xs">
            /{name} <span className="text-soft">{hint?.slice(0, 30)}</span>
          </code>
          <span className="truncate text-soft">{description}</span>
        </>
      ),
    }));
  }
  if (mention === undefined) return [];
  // The answer to an earlier keystroke stays only as far as it still fits.
  const paths = (files.value ?? []).filter(
    (path) => files.fresh || !mention || fuzzysort.single(mention, path),
  );
  return paths.map((path) => ({
    key: path,
    pick: () => complete(mention.length + 1, `@${path} `, path),
    content: (
      <>
        <FileText className="text-soft" />
        <FilePath path={path} />
      </>
    ),
  }));
}
