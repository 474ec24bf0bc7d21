import { createRoot } from 'react-dom/client';
import { currentLanguage, switchLanguage } from './i18n/language.ts';
import { App } from './shell/app.tsx';
import { acceptSignInLink } from './state/api.ts';
import { notifyOfTurns } from './state/notifications.ts';
import { usePreferences } from './state/preferences.ts';
import { goTo } from './state/route.ts';
import { connect } from './state/server.ts';
import { recoverUnsent } from './state/saved-outbox.ts';
import { followWorkspace } from './state/workspace.ts';
import { serverAnswers } from './ui/lazy-part.tsx';
import { reportFailure } from './ui/toast.tsx';

const root = createRoot(document.getElementById('root')!);

const showTheme = () => (document.documentElement.dataset.theme = usePreferences.getState().theme);

async function draw() {
  await switchLanguage(usePreferences.getState().language).catch(reportFailure);
  // Text is translated as it is drawn, so a new language draws everything anew.
  root.render(<App key={currentLanguage()} />);
}

async function start() {
  // A link that was used before changes nothing: this browser is signed in already, or is told how to be.
  const workspace = await acceptSignInLink().catch(() => undefined);
  if (workspace) goTo('new', workspace);
  followWorkspace();
  connect();
  // A browser without storage has nothing to recover.
  recoverUnsent().catch(() => {});
  notifyOfTurns();
  usePreferences.subscribe((now, before) => {
    if (now.theme !== before.theme) showTheme();
    if (now.language !== before.language) void serverAnswers().then(draw);
  });
  showTheme();
  await draw();
}

// A link pasted into an open window changes only the fragment, which loads nothing.
addEventListener('hashchange', () => location.hash.startsWith('#sign-in=') && location.reload());
void start();
