// Code shows as plain text until the highlighter, the largest part of the screen, has loaded.
import { type ComponentProps } from 'react';
import { ErrorBoundary } from '../ui/error-boundary.tsx';
import { lazyPart } from '../ui/lazy-part.tsx';
import { inWrittenOrder } from '../ui/direction-overrides.ts';
import type { PatchProps } from './highlighted.tsx';
import { splitPatch } from './hunks.ts';

async function load() {
  const highlighted = await import('./highlighted.tsx');
  await highlighted.prepare();
  return highlighted;
}

const HighlightedCode = lazyPart(async () => ({ default: (await load()).Code }));
const HighlightedPatch = lazyPart(async () => ({ default: (await load()).Patch }));
const HighlightedSides = lazyPart(async () => ({ default: (await load()).Sides }));

const Plain = ({ text }: { text: string }) => (
  <pre className="px-3 py-2 text-xs/[19px] wrap-anywhere whitespace-pre-wrap">{text}</pre>
);

export const Code = (props: ComponentProps<typeof HighlightedCode>) => (
  <ErrorBoundary fallback={<Plain text={props.text} />}>
    <HighlightedCode {...props} />
  </ErrorBoundary>
);

export function Patch(props: PatchProps) {
  const patch = inWrittenOrder(props.patch);
  const lines = splitPatch(patch).flatMap((hunk) => hunk.lines);
  return (
    <ErrorBoundary fallback={<Plain text={lines.join('\n')} />}>
      <HighlightedPatch {...props} patch={patch} />
    </ErrorBoundary>
  );
}

export const Sides = (props: ComponentProps<typeof HighlightedSides>) => (
  <ErrorBoundary
    fallback={
      <div className="grid grid-cols-2 divide-x">
        <Plain text={props.left} />
        <Plain text={props.right} />
      </div>
    }
  >
    <HighlightedSides {...props} />
  </ErrorBoundary>
);
