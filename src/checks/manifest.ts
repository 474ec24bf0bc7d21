export interface PackageJson {
  scripts?: Record<string, unknown>;
  [key: string]: unknown;
}

/** A byte order mark and CRLF line ends change nothing about a project's checks. */
export const normalizeText = (text: string) => text.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');

export function parsePackageJson(text: string | null): PackageJson | null {
  try {
    const value: unknown = JSON.parse(text ?? 'null');
    return typeof value === 'object' ? (value as PackageJson | null) : null;
  } catch {
    return null;
  }
}

/** The rules of a makefile, each with its recipe. */
export function makeRules(text: string): { targets: string[]; text: string }[] {
  const rules = text
    .replaceAll('\\\n', ' ')
    .matchAll(/^([^\s:=#][^:=#\n]*)::?(?![:=]).*(?:\n(?:[\t#].*|$))*/gm);
  return [...rules].map(([rule, targets]) => ({ targets: targets!.trim().split(/\s+/), text: rule.trim() }));
}

export const MAKEFILES = ['GNUmakefile', 'makefile', 'Makefile'];
