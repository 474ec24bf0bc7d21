import { memo } from 'react';
import { ErrorBoundary } from '../ui/error-boundary.tsx';
import { lazyPart, serverAnswers } from '../ui/lazy-part.tsx';

const loadMarkdown = () => import('./markdown.tsx');
const Markdown = lazyPart(loadMarkdown);

export const preloadMarkdown = () =>
  void serverAnswers()
    .then(loadMarkdown)
    .catch(() => {});

export const LazyMarkdown = memo(({ text, streaming = false }: { text: string; streaming?: boolean }) => (
  <ErrorBoundary fallback={<p className="text-base wrap-anywhere whitespace-pre-wrap">{text.trim()}</p>}>
    <Markdown text={text} streaming={streaming} />
  </ErrorBoundary>
));
