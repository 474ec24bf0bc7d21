import type { Session } from '../../client/index.ts';
import { currentLanguage, t } from './language.ts';

export const formatNumber = (value: number, options?: Intl.NumberFormatOptions) =>
  value.toLocaleString(currentLanguage(), options);

const inUnit = (value: number, unit: string, digits = 0) =>
  formatNumber(value, { style: 'unit', unit, unitDisplay: 'narrow', maximumFractionDigits: digits });

export function formatDuration(ms: number) {
  if (ms < 1000) return inUnit(ms, 'millisecond');
  if (ms < 10_000) return inUnit(ms / 1000, 'second', 1);
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return inUnit(seconds, 'second');
  return `${inUnit(Math.floor(seconds / 60), 'minute')} ${inUnit(seconds % 60, 'second')}`;
}

export function formatAge(date: string, now: number) {
  const minutes = Math.floor((now - Date.parse(date)) / 60_000);
  if (minutes < 1)
    return new Intl.RelativeTimeFormat(currentLanguage(), { numeric: 'auto' }).format(0, 'second');
  if (minutes < 60) return inUnit(minutes, 'minute');
  return minutes < 1440
    ? inUnit(Math.floor(minutes / 60), 'hour')
    : inUnit(Math.floor(minutes / 1440), 'day');
}

export function formatVerdict({ verdict, verdict_stale }: Pick<Session, 'verdict' | 'verdict_stale'>) {
  const state = t(`verdict.${verdict ?? 'none'}`);
  return verdict_stale ? `${state} (${t('verdict.stale')})` : state;
}

/** A cost under a cent keeps its digits, so that it does not read as nothing. */
export const formatUsd = (usd: number) =>
  formatNumber(usd, {
    style: 'currency',
    currency: 'USD',
    ...(usd > 0 && usd < 0.01 && { maximumSignificantDigits: 2 }),
  });

export const onApple = /Mac|iP/.test(navigator.platform);

/** `Mod` is Command on a Mac and Ctrl elsewhere. */
export const formatKeys = (keys: string) =>
  onApple
    ? keys.replace('Mod+', '⌘').replace('Shift+', '⇧').replace('Alt+', '⌥')
    : keys.replace('Mod', 'Ctrl');

export const folderName = (path: string) => path.split(/[\\/]/).findLast(Boolean) ?? path;
