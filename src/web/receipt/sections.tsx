import {
  EyeOff,
  Folder,
  GitBranch,
  Globe,
  OctagonPause,
  Network,
  PencilOff,
  ShieldCheck,
  ShieldOff,
  TriangleAlert,
} from 'lucide-react';
import { exactLine } from '../../client/show-controls.ts';
import type { Receipt } from '../../client/index.ts';
import { shownVerdict } from '../../client/shown-verdict.ts';
import { t } from '../i18n/language.ts';
import { say } from '../i18n/server/say.ts';
import { Fold } from '../ui/fold.tsx';
import { BlockedLine } from './blocked.tsx';
import { ChangeList } from './changes.tsx';
import { Findings } from './findings.tsx';
import { VerdictSection } from './verdict.tsx';

const hostsOf = ({ network }: Receipt, allowed: boolean) =>
  network?.flatMap((each) => (each.allowed === allowed ? `${each.host}:${each.port}` : [])) ?? [];

function Permissions({ receipt: { permissions, turn_id } }: { receipt: Receipt }) {
  if (permissions.length === 0) return null;
  const granted = permissions.filter(({ answer }) => answer === 'allowed').length;
  const denied = permissions.length - granted;
  const counts = [
    granted > 0 && t('receipt.granted', { count: granted }),
    denied > 0 && t('receipt.denied', { count: denied }),
  ];
  return (
    <Fold
      id={`${turn_id} permissions`}
      className="px-3 py-2 text-soft"
      summary={
        <>
          <ShieldCheck />
          <span className="flex-1">{counts.filter(Boolean).join(' · ')}</span>
        </>
      }
    >
      <ul className="pr-3 pb-2 pl-8.5">
        {permissions.map(({ id, title, answer, by, armed_by }) => (
          <li key={id} className="wrap-anywhere">
            {t(answer === 'allowed' ? 'permission.allowed' : 'permission.denied', {
              title: exactLine(title),
            })}
            <span className="text-soft">
              {by && ` · ${t(`permission.${by}`)}`}
              {armed_by && ` · ${t('permission.armedBy', { source: armed_by })}`}
            </span>
          </li>
        ))}
      </ul>
    </Fold>
  );
}

/** What a turn did, the most urgent first. */
export function ReceiptSections({
  receipt,
  brief,
  inRace,
}: {
  receipt: Receipt;
  brief?: boolean;
  inRace?: boolean;
}) {
  const { stopped_reason: stopped, workspace, rechecked } = receipt;
  const changed = receipt.changes.length > 0;
  const git = receipt.git.map(({ repository, summary }) =>
    ['', '.'].includes(repository) ? say(summary) : { path: repository, reason: summary },
  );
  const folders = receipt.folders.map(({ path, kind }) => ({ path, reason: t(`folders.${kind}`) }));
  const sources = receipt.taint_sources.map(({ source, kind }) => ({
    path: source,
    reason: t(`receipt.${kind}`),
  }));
  return (
    <>
      <Findings icon={TriangleAlert} tone="bad" title={t('receipt.hazards')} items={receipt.hazards} />
      {stopped !== 'end_turn' && (
        <p className="flex items-center gap-2 px-3 py-2.5 font-medium">
          <OctagonPause className={stopped === 'cancelled' ? 'text-soft' : 'text-warn'} />
          {t(`stopped.${stopped}`)}
        </p>
      )}
      {rechecked && (
        <VerdictSection id={`${receipt.turn_id} again`} verdict={rechecked} brief={brief} again />
      )}
      {(changed || receipt.verdict.state !== 'none') && (
        <VerdictSection
          id={receipt.turn_id}
          verdict={shownVerdict(receipt)}
          brief={brief || !!rechecked}
          acceptFor={receipt.undone || inRace ? undefined : receipt.turn_id}
        />
      )}
      {receipt.blocked.map((blocked) => (
        <BlockedLine key={blocked.allow} workspace={workspace} {...blocked} />
      ))}
      <Findings
        icon={GitBranch}
        tone="warn"
        title={t('receipt.insideOnly')}
        items={receipt.inside_only?.map(({ command }) => ({ path: command, reason: '' })) ?? []}
      />
      <Findings
        icon={Folder}
        title={t('receipt.keptFiles')}
        items={receipt.kept_files?.map(({ path, copy }) => `${path} → ${copy}`) ?? []}
      />
      {changed && <ChangeList receipt={receipt} />}
      <Findings icon={Folder} title={t('folders.title')} items={folders} />
      <Findings icon={GitBranch} title={t('receipt.git')} items={git} />
      <Findings icon={ShieldOff} tone="warn" title={t('receipt.uncovered')} items={receipt.uncovered} />
      <Findings icon={PencilOff} title={t('receipt.refusedWrites')} items={receipt.refused_writes} />
      <Findings icon={EyeOff} title={t('receipt.refusedReads')} items={receipt.refused_reads} />
      <Findings icon={Globe} title={t('facts.tainted')} items={sources} />
      <Findings icon={Network} title={t('receipt.hostsReached')} items={hostsOf(receipt, true)} />
      <Findings icon={Network} title={t('receipt.hostsRefused')} items={hostsOf(receipt, false)} />
      <Permissions receipt={receipt} />
    </>
  );
}
