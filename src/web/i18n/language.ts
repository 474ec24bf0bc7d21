import i18next from 'i18next';
import { en } from './en.ts';
import { loadSentences } from './server/say.ts';

declare module 'i18next' {
  interface CustomTypeOptions {
    resources: { translation: typeof en };
  }
}

/** Every English key, and no other. */
export type Translation = { [Group in keyof typeof en]: Record<keyof (typeof en)[Group], string> };

export const LANGUAGES: Record<string, { name: string; load(): Promise<Translation> }> = {
  en: { name: 'English', load: async () => en },
  es: { name: 'Español', load: async () => (await import('./es.ts')).es },
  it: { name: 'Italiano', load: async () => (await import('./it.ts')).it },
  ja: { name: '日本語', load: async () => (await import('./ja.ts')).ja },
};

// React escapes what it shows. A value is never read for `$t()` or `{{}}` of its own.
void i18next.init({
  lng: 'en',
  fallbackLng: 'en',
  resources: { en: { translation: en } },
  interpolation: { escapeValue: false, skipOnVariables: true },
});

export const { t } = i18next;
export const currentLanguage = () => i18next.language;

/** Without a choice, the first of the browser's languages that there is a translation for. */
export async function switchLanguage(chosen: string | null) {
  const wanted = [chosen ?? '', ...navigator.languages.map((tag) => tag.split('-')[0]!)];
  const language = wanted.find((code) => Object.hasOwn(LANGUAGES, code)) ?? 'en';
  const [texts] = await Promise.all([LANGUAGES[language]!.load(), loadSentences(language)]);
  i18next.addResourceBundle(language, 'translation', texts);
  await i18next.changeLanguage(language);
  document.documentElement.lang = language;
}
