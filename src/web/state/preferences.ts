import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import type { TurnOptions } from '../../client/index.ts';

export const THEMES = ['system', 'light', 'dark'] as const;

interface Preferences {
  theme: (typeof THEMES)[number];
  /** null follows the browser. */
  language: string | null;
  sidebar: boolean;
  splitDiff: boolean;
  /** Where a window opens whose address names no workspace. */
  workspace: string | null;
  /** Turn options by workspace. One left out keeps its value from the config files. */
  options: Record<string, TurnOptions>;
  /** By workspace: the turn that this browser started last. */
  started: Record<string, string>;
  /** The races that this browser started, and that may still be running. */
  raced: string[];
}

export const usePreferences = create<Preferences>()(
  persist(
    (): Preferences => ({
      theme: 'system',
      language: null,
      sidebar: true,
      splitDiff: false,
      workspace: null,
      options: {},
      started: {},
      raced: [],
    }),
    { name: 'chimera.preferences', version: 1 },
  ),
);
addEventListener('storage', () => void usePreferences.persist.rehydrate());

export const useTheme = () => usePreferences((preferences) => preferences.theme);

const NO_OPTIONS: TurnOptions = {};
export const useOptions = (workspace: string) =>
  usePreferences(({ options }) => options[workspace] ?? NO_OPTIONS);

export const setOptions = (workspace: string, change: TurnOptions) =>
  usePreferences.setState(({ options }) => ({
    options: { ...options, [workspace]: { ...options[workspace], ...change } },
  }));

/** The permissions have their own control, and stay. */
export const resetOptions = (workspace: string) =>
  usePreferences.setState(({ options }) => ({
    options: { ...options, [workspace]: { permissions: options[workspace]?.permissions } },
  }));
