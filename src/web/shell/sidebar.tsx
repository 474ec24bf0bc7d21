import { Brain, Command, FolderOpen, Languages, Search, SquarePen, Stethoscope, SunMoon } from 'lucide-react';
import { useState } from 'react';
import { formatKeys } from '../i18n/format.ts';
import { currentLanguage, LANGUAGES, t } from '../i18n/language.ts';
import { api } from '../state/api.ts';
import { useLoaded } from '../state/loaded.ts';
import { THEMES, usePreferences, useTheme } from '../state/preferences.ts';
import { goTo } from '../state/route.ts';
import { useServer } from '../state/server.ts';
import { useWorkspace, useWorkspaceName } from '../state/workspace.ts';
import { Button } from '../ui/button.tsx';
import { Picker } from '../ui/menu.tsx';
import { newConversation, openFolder } from './commands.tsx';
import { ConversationList } from './conversation-list.tsx';
import { openPalette, PALETTE_KEYS } from './palette.tsx';

const MAX_MATCHES = 200;

export function Sidebar() {
  const { workspaces, sessions, races } = useServer();
  const theme = useTheme();
  const [text, setText] = useState('');
  const search = text.trim();
  const found = useLoaded(
    search,
    () => (search ? api.sessions({ search, limit: MAX_MATCHES }) : null),
    search && sessions,
  );
  const matches = search ? found.value : null;
  const opened = useWorkspace();
  const nameOf = useWorkspaceName();
  const entries = matches
    ? [...matches, ...races.filter(({ message }) => message.toLowerCase().includes(search.toLowerCase()))]
    : [...sessions, ...races];
  const byWorkspace = Map.groupBy(entries, (entry) => entry.workspace);
  const paths = new Set([
    ...(matches ? [] : (workspaces ?? []).map(({ path }) => path)),
    ...(opened && !matches ? [opened] : []),
    ...byWorkspace.keys(),
  ]);
  const row = 'w-full justify-start! gap-2! px-2! h-7.5! font-normal!';
  return (
    <nav aria-label={t('sidebar.title')} className="flex h-full w-64 flex-col border-r bg-side">
      <div className="flex h-11 shrink-0 items-center gap-2 pr-2 pl-3.5">
        <img src="/icon.svg" alt="" className="size-4.5" />
        <span className="mr-auto font-semibold">Chimera</span>
        <Button
          look="quiet"
          icon={Command}
          label={`${t('palette.title')} (${formatKeys(PALETTE_KEYS)})`}
          onClick={openPalette}
        />
      </div>
      <div className="px-2 pb-3">
        <Button look="quiet" icon={SquarePen} className={`${row} text-ink!`} onClick={newConversation}>
          {t('sidebar.new')}
        </Button>
        <Button look="quiet" icon={FolderOpen} className={`${row} text-ink!`} onClick={openFolder}>
          {t('folder.title')}
        </Button>
        <label className="flex h-7.5 items-center gap-2 rounded-md px-2 focus-within:bg-press hover:bg-press">
          <Search />
          <input
            type="search"
            maxLength={1000}
            aria-label={t('sidebar.search')}
            placeholder={t('sidebar.search')}
            className="min-w-0 flex-1 outline-none"
            value={text}
            onChange={({ target }) => setText(target.value)}
          />
        </label>
      </div>
      <div className="min-h-0 flex-1 overflow-y-auto px-2">
        {[...paths].map((path) => (
          <ConversationList
            key={path}
            workspace={{ path, name: nameOf(path) }}
            search={search}
            entries={byWorkspace.get(path) ?? []}
          />
        ))}
        {matches && paths.size === 0 && <p className="px-2 text-soft">{t('common.noMatch')}</p>}
      </div>
      <div className="flex items-center gap-0.5 border-t p-2">
        <Button
          look="quiet"
          icon={Stethoscope}
          className="mr-auto px-2! font-normal!"
          onClick={() => goTo('doctor', opened)}
        >
          {t('doctor.title')}
        </Button>
        <Button look="quiet" icon={Brain} label={t('memory.title')} onClick={() => goTo('memory', opened)} />
        <Picker
          iconOnly
          label={t('theme.title')}
          icon={SunMoon}
          value={theme}
          choices={THEMES.map((id) => ({ id, name: t(`theme.${id}`) }))}
          onChange={(id) => usePreferences.setState({ theme: id })}
        />
        <Picker
          iconOnly
          label={t('sidebar.language')}
          icon={Languages}
          value={currentLanguage()}
          choices={Object.entries(LANGUAGES).map(([id, { name }]) => ({ id, name }))}
          onChange={(id) => usePreferences.setState({ language: id })}
        />
      </div>
    </nav>
  );
}
