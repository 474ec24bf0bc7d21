import { type ComponentType, lazy } from 'react';
import { t } from '../i18n/language.ts';
import { Button } from './button.tsx';
import { Problem } from './problem.tsx';

const RETRY_MS = 500;

/** A browser never tries a failed import again, so none is begun while the server is down. */
export async function serverAnswers() {
  while (!(await fetch('/api/health').catch(() => null))?.ok)
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
}

/** A part of the screen whose code is fetched when it is first shown. */
export const lazyPart = <Props,>(load: () => Promise<{ default: ComponentType<Props> }>) =>
  lazy(() => serverAnswers().then(load));

/** Shown in place of a part that could not load or draw, as after an upgrade of the server. */
export const PartFailed = () => (
  <div className="p-4">
    <Problem error={{ code: 'screen', message: t('server.partFailed'), fix: t('server.draftKept') }}>
      <Button onClick={() => location.reload()}>{t('server.reloadWindow')}</Button>
    </Problem>
  </div>
);
