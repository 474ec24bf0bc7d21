import fuzzysort from 'fuzzysort';
import { Search } from 'lucide-react';
import { useState } from 'react';
import { formatKeys } from '../i18n/format.ts';
import { t } from '../i18n/language.ts';
import { goTo } from '../state/route.ts';
import { useServer } from '../state/server.ts';
import { useWorkspaceName } from '../state/workspace.ts';
import { closeDialog, Modal, openDialog } from '../ui/dialog.tsx';
import { useOptionList } from '../ui/option-list.tsx';
import { commands } from './commands.tsx';
import { StatusMark } from './conversation-list.tsx';

export const PALETTE_KEYS = 'Mod+K';
const MAX_SHOWN = 50;

function Palette() {
  const [query, setQuery] = useState('');
  const sessions = useServer((server) => server.sessions);
  const nameOf = useWorkspaceName();
  const all = [
    ...commands().map(({ name, icon: Icon, keys, run }) => ({
      key: name,
      name,
      mark: <Icon className="text-soft" />,
      note: keys && formatKeys(keys),
      run,
    })),
    ...sessions.map((session) => ({
      key: session.id,
      name: session.title,
      mark: <StatusMark {...session} />,
      note: nameOf(session.workspace),
      run: () => goTo('session', session.id),
    })),
  ];
  const found = query.trim()
    ? fuzzysort.go(query, all, { key: 'name', limit: MAX_SHOWN }).map(({ obj }) => obj)
    : all.slice(0, MAX_SHOWN);
  const { list, field, onKey } = useOptionList(
    t('palette.title'),
    found.map(({ key, name, mark, note, run }) => ({
      key: `${query} ${key}`,
      pick() {
        closeDialog();
        run();
      },
      content: (
        <>
          {mark}
          <span className="flex-1 truncate">{name}</span>
          <span className="text-xs text-soft">{note}</span>
        </>
      ),
    })),
  );
  return (
    <Modal label={t('palette.title')}>
      <label className="flex h-11 shrink-0 items-center gap-2 border-b px-3">
        <Search className="text-soft" />
        <input
          data-autofocus
          aria-label={t('palette.hint')}
          placeholder={t('palette.hint')}
          className="min-w-0 flex-1 text-base outline-none"
          value={query}
          onChange={({ target }) => setQuery(target.value)}
          onKeyDown={onKey}
          {...field}
        />
      </label>
      {list || <p className="p-4 text-center text-soft">{t('common.noMatch')}</p>}
    </Modal>
  );
}

export const openPalette = () => openDialog(<Palette />);
