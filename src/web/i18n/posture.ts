import type { Posture } from '../../client/index.ts';
import { currentLanguage, t } from './language.ts';
import { say } from './server/say.ts';

function nativeReach({ writes, write_region, commands, network }: Posture, places: string) {
  const region = write_region.join(', ');
  return [
    writes === 'none'
      ? t('posture.readOnly')
      : t(writes === 'region' ? 'posture.editsRegion' : 'posture.edits', { region, places }),
    t(commands === 'sandboxed' ? `posture.${network}` : `posture.${commands}`),
  ];
}

function outsideReach({ network, executor, sandbox, sandbox_off, write_region }: Posture, places: string) {
  return [
    sandbox.active
      ? t('posture.sandboxed', { backend: sandbox.backend!, places })
      : t(sandbox_off ? 'posture.sandboxOff' : 'posture.noSandbox'),
    sandbox.active && t(network === 'listed' ? 'posture.networkListed' : 'posture.networkOpen'),
    write_region.length > 0 &&
      t(executor === 'acp' ? 'posture.refused' : 'posture.flagged', { region: write_region.join(', ') }),
  ];
}

/** The server's line is in English. In other languages it is said from the same facts. */
export function sayPosture(posture: Posture) {
  if (currentLanguage() === 'en') return posture.line;
  const { executor, workspace, also_writes, requests, taint_gate } = posture;
  const places = [workspace, ...also_writes].join(', ');
  const gated = requests === 'auto_approved' && taint_gate === 'everything';
  return [
    ...(executor === 'native' ? nativeReach : outsideReach)(posture, places),
    posture.no_filter && say(posture.no_filter),
    requests !== 'none' && t(gated ? 'posture.gated' : `posture.${requests}`),
    posture.sandbox.backend === 'landlock' && t('posture.landlock'),
    t('posture.undo'),
    t(`posture.${posture.attribution}`),
  ]
    .filter(Boolean)
    .join(currentLanguage() === 'ja' ? '' : ' ');
}
