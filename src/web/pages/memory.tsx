import { Pencil, Trash2 } from 'lucide-react';
import { useState } from 'react';
import type { ErrorInfo, MemoryFact } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { Header } from '../shell/header.tsx';
import { api } from '../state/api.ts';
import { describeFailure } from '../state/failure.ts';
import { useLoaded } from '../state/loaded.ts';
import { readAgain } from '../state/server.ts';
import { useWorkspaceName } from '../state/workspace.ts';
import { Button } from '../ui/button.tsx';
import { Confirm, openDialog } from '../ui/dialog.tsx';
import { Problem } from '../ui/problem.tsx';
import { TextBox } from '../ui/text-box.tsx';
import { TextDialog } from '../ui/text-dialog.tsx';
import { reportFailure } from '../ui/toast.tsx';

const FIRST_SHOWN = 50;

function Fact({ id, text, standing, tainted_by }: MemoryFact) {
  const edit = (next: string) => api.editFact(id, next).then(readAgain);
  const forget = () => api.forgetFact(id).then(readAgain, reportFailure);
  return (
    <li className="flex items-start gap-0.5 p-1.5 pl-3">
      <div className="min-w-0 flex-1 py-1 wrap-anywhere">
        <p className="whitespace-pre-wrap">{text}</p>
        {standing && <p className="text-xs text-soft">{t('memory.standing')}</p>}
        {tainted_by && <p className="text-xs text-warn">{t('memory.tainted', { source: tainted_by })}</p>}
      </div>
      <Button
        look="quiet"
        icon={Pencil}
        label={t('memory.edit')}
        onClick={() =>
          openDialog(<TextDialog multiline title={t('memory.edit')} initial={text} onSave={edit} />)
        }
      />
      <Button
        look="quiet"
        icon={Trash2}
        label={t('memory.forget')}
        onClick={() =>
          openDialog(
            <Confirm title={t('memory.forget')} text={text} action={t('memory.forget')} onConfirm={forget} />,
          )
        }
      />
    </li>
  );
}

function Scope({
  title,
  workspace,
  facts,
}: {
  title: string;
  workspace: string | null;
  facts: MemoryFact[];
}) {
  const [text, setText] = useState('');
  const [limit, setLimit] = useState(FIRST_SHOWN);
  const [refusal, setRefusal] = useState<ErrorInfo>();
  const own = facts.filter((fact) => (fact.workspace === null) === (workspace === null));
  async function add() {
    if (!text.trim()) return;
    // The field is free for the next fact at once. A refused one returns in front of it.
    setText('');
    try {
      await api.addFact({ text, workspace });
      readAgain();
    } catch (error) {
      setText((since) => (since ? `${text}\n${since}` : text));
      setRefusal(describeFailure(error));
    }
  }
  return (
    <section aria-label={title}>
      <h2 className="caption mb-2">{title}</h2>
      <div className="card">
        <ul className="divide-y not-empty:border-b">
          {own.slice(0, limit).map((fact) => (
            <Fact key={fact.id} {...fact} />
          ))}
        </ul>
        {own.length > limit && (
          <div className="border-b p-1.5">
            <Button look="quiet" onClick={() => setLimit(limit * 4)}>
              {t('common.more', { count: own.length - limit })}
            </Button>
          </div>
        )}
        <form
          className="flex items-end gap-2 p-1.5"
          onSubmit={(event) => {
            event.preventDefault();
            void add();
          }}
        >
          <TextBox
            aria-label={t('memory.new')}
            placeholder={t('memory.new')}
            className="min-w-0 flex-1 rounded-md px-1.5 py-1"
            value={text}
            onChange={({ target }) => {
              setText(target.value);
              setRefusal(undefined);
            }}
          />
          <Button type="submit" disabled={!text.trim()}>
            {t('memory.add')}
          </Button>
        </form>
        {refusal && (
          <div className="px-1.5 pb-1.5">
            <Problem error={refusal} />
          </div>
        )}
      </div>
    </section>
  );
}

export default function MemoryPage({ workspace }: { workspace: string }) {
  const { value: all = [], error } = useLoaded(workspace, () => api.facts(workspace));
  const [search, setSearch] = useState('');
  const name = useWorkspaceName()(workspace);
  const wanted = search.trim().toLowerCase();
  const facts = wanted ? all.filter(({ text }) => text.toLowerCase().includes(wanted)) : all;
  return (
    <div className="flex h-full flex-col">
      <Header workspace={workspace} title={t('memory.title')} />
      <div className="overflow-y-auto">
        <div className="column grid grid-cols-1 gap-6 py-6">
          <p className="text-soft">{t('memory.text')}</p>
          {error && error.code !== 'unreachable' && <Problem error={error} />}
          {(search || all.length > FIRST_SHOWN) && (
            <input
              type="search"
              aria-label={t('memory.search')}
              placeholder={t('memory.search')}
              className="card px-3 py-2"
              value={search}
              onChange={({ target }) => setSearch(target.value)}
            />
          )}
          <Scope title={t('memory.project', { name })} workspace={workspace} facts={facts} />
          <Scope title={t('memory.user')} workspace={null} facts={facts} />
        </div>
      </div>
    </div>
  );
}
