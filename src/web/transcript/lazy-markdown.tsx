import { memo } from 'react';
import { Guard } from '../ui/error-boundary.tsx';
import { lazyPart, serverAnswers } from '../ui/lazy-part.tsx';

const loadMarkdown = () => import('./markdown.tsx');
const Markdown = lazyPart(loadMarkdown);

export const preloadMarkdown = () =>
  void serverAnswers()
    .then(loadMarkdown)
    .catch(() => {});

export const Prose = memo(({ text, streaming = false }: { text: string; streaming?: boolean }) => (
  <Guard fallback={<p className="text-base wrap-anywhere whitespace-pre-wrap">{text.trim()}</p>}>
    <Markdown text={text} streaming={streaming} />
  </Guard>
));
