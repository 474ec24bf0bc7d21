import { posix } from 'node:path';
import { MAKEFILES, makeRules, type PackageJson, parsePackageJson } from '../manifest.ts';
import { calledScripts } from '../called-scripts.ts';

/** The part of a settings file that decides how the checks run. */
type Extract = (text: string, words: string[]) => string;

const whole: Extract = (text) => text.trim() || '(empty)';

const ALWAYS = [
  /^(jest|vitest|ava|karma|playwright|cypress|wdio|web-test-runner)[.-]([\w-]+\.)*(config|conf|workspace|projects|setup)\.\w+$/,
  /^(setupTests|test[.-]setup)\.\w+$/,
  /^\.(mocharc|taprc|nycrc|c8rc|npmrc|yarnrc|pnpmfile|rspec|coveragerc)(\.\w+)?$/,
  /^(bunfig\.toml|node\.config\.json|jasmine\.json|mocha\.opts|turbo\.json|nx\.json|nextest\.toml|phpunit\.xml.*)$/,
  /^(\.?pytest\.(ini|toml)|(conftest|noxfile|sitecustomize|usercustomize|pytest|unittest)\.py)$/,
  /^(gradlew|mvnw|maven\.config|jvm\.config|junit-platform\.properties|testng\.xml)$/,
];

/** Settings of other checks count only where a check calls that tool. */
const BY_TOOL: [tool: RegExp, file: RegExp][] = [
  [/^(vue-)?tsc$|^tsgo$/, /^tsconfig.*\.json$/],
  [/^eslint$/, /^(\.eslint(rc.*|ignore)|eslint\.config\.\w+)$/],
  [/^oxlint$/, /^\.oxlintrc\.json$/],
  [/^biome$/, /^biome\.jsonc?$/],
  [/^prettier$/, /^(\.prettier(rc.*|ignore)|prettier\.config\.\w+)$/],
  [/^mypy$/, /^\.?mypy\.ini$/],
  [/^ruff$/, /^\.?ruff\.toml$/],
  [/^flake8$/, /^\.flake8$/],
  [/^pyright$/, /^pyrightconfig\.json$/],
  [/^clippy$/, /^\.?clippy\.toml$/],
  [/^golangci-lint$/, /^\.golangci\.\w+$/],
  [/^tox$/, /^tox\.(ini|toml)$/],
  [/^deno$/, /^deno\.jsonc?$/],
  [/^rake$/, /^Rakefile$/],
  [/^just$/, /^\.?[jJ]ustfile$/],
];

const matches =
  (pattern: RegExp): Extract =>
  (text) =>
    text.match(pattern)?.join('\n').replace(/\s+/g, ' ') ?? '';

/** Each match with the braces that follow it. */
const blocks =
  (opening: RegExp): Extract =>
  (text) =>
    [...text.matchAll(opening)]
      .map(({ index }) => {
        let depth = 0;
        for (const mark of text.slice(index).matchAll(/[{}\n]/g)) {
          depth += Number(mark[0] === '{') - Number(mark[0] === '}');
          if (depth <= 0) return text.slice(index, index + mark.index);
        }
        return text.slice(index);
      })
      .join('\n')
      .replace(/\s+/g, ' ');

const pythonSections: Extract = (text, words) =>
  text
    .split(/^(?=[ \t]*\[[\w."':\- ]+\][ \t]*(?:#.*)?$)/m)
    .filter((section) => {
      const header = /^[ \t]*\[(.*?)\]/.exec(section)?.[1]?.replace(/["' ]/g, '') ?? '';
      const tool = /^(?:tool[.:])?([\w-]+)/.exec(header)?.[1] ?? '';
      if (/^[ \t]*(tool\.)?pytest\.\w/m.test(section) || header.includes('pytest11')) return true;
      return (
        tool === 'pytest' ||
        tool === 'coverage' ||
        (tool === 'tox' && words.includes(tool)) ||
        (/^(tool|mypy)/.test(header) &&
          /^(mypy(-|$)|ruff$|pyright$)/.test(tool) &&
          words.includes(tool.split('-')[0]!))
      );
    })
    .join('\n')
    .replace(/^\s*#.*/gm, '')
    .replace(/\s+/g, ' ')
    .trim();

/** The called rules and the variables in their recipes. Prerequisites may grow with the project. */
const makeParts: Extract = (text, words) => {
  if (!words.includes('make')) return '';
  const rules = makeRules(text).filter(({ targets }) =>
    targets.some((target) => target === '.IGNORE' || (words.includes(target) && !/[./]/.test(target))),
  );
  const recipes = rules.map((rule) => rule.text).join('\n');
  const commands = [...recipes.matchAll(/^\t[@+-]*\$[({](\w+)/gm)].map(([, name]) => name);
  const variables = ['SHELL', '\\.SHELLFLAGS', 'MAKEFLAGS', '\\w*TEST\\w*', ...commands].join('|');
  return recipes + matches(new RegExp(`^(export |override )?(${variables})\\s*[:?+]*=.*`, 'gm'))(text, words);
};

const PARTS: [file: RegExp, extract: Extract][] = [
  [/^package\.json$/, (text, words) => JSON.stringify(packageParts(text, words)).replace(/^\[\]$/, '')],
  [/^(pyproject\.toml|setup\.cfg|tox\.ini)$/, pythonSections],
  [/^composer\.json$/, (text) => JSON.stringify(parsePackageJson(text)?.scripts) ?? ''],
  [/^CMakeLists\.txt$/, matches(/\b(add_test|set_tests_properties|enable_testing)\s*\([^)]*\)/gi)],
  [/^vite\.config\.\w+$/, blocks(/\btest["']?\s*[:,]/g)],
  [
    /^pnpm-workspace\.yaml$/,
    matches(/^(scriptShell|shellEmulator|nodeOptions|ignoreScripts):.*|^ *- ['"]?!.*/gm),
  ],
  [
    /^Cargo\.toml$/,
    matches(/^\s*(test|doctest|harness|autotests|default-members|required-features)\s*=.*/gm),
  ],
  [
    /^pom\.xml$/,
    matches(
      /<artifactId>maven-(surefire|failsafe)-plugin<[^]*?<\/plugin>|<(skipTests|test\w*|maven\.test\.[\w.]+|surefire\.[\w.]+|(excludedG|g)roups)>[^<]*/g,
    ),
  ],
  [/\.gradle(\.kts)?$/, blocks(/^.*(\btest\s*[{.]|["']test["']|\bTest\b).*/gm)],
];

/** Whether its settings list steps or rules, and not only which tests run. */
export function namesSteps(path: string) {
  const name = posix.basename(path);
  return (
    /^(package|composer)\.json$|\.mk$/.test(name) ||
    MAKEFILES.includes(name) ||
    BY_TOOL.some(([, file]) => file.test(name))
  );
}

export function runnerSettings(path: string, words: string[]): Extract | undefined {
  const name = posix.basename(path);
  const called = (tool: RegExp) => words.some((word) => tool.test(word));
  if (ALWAYS.some((file) => file.test(name))) return whole;
  if (/(^|\/)(\.cargo\/config(\.toml)?|pytest\/__(main|init)__\.py)$/.test(path)) return whole;
  if (BY_TOOL.some(([tool, file]) => file.test(name) && called(tool))) return whole;
  if (MAKEFILES.includes(name) || name.endsWith('.mk')) return makeParts;
  return PARTS.find(([file]) => file.test(name))?.[1];
}

const RUNNER_KEYS = ['jest', 'mocha', 'ava', 'tap', 'c8', 'nyc', 'eslintConfig', 'config', 'workspaces'];

function packageParts(text: string, words: string[]) {
  const manifest = parsePackageJson(text) ?? {};
  return [
    ...RUNNER_KEYS.filter((key) => key in manifest).map((key) => [key, manifest[key]]),
    ...calledScripts(text, words).sort(([a], [b]) => a.localeCompare(b)),
  ];
}

/** The new manifest with the old scripts and runner settings: the turn's code may need its other keys. */
export function withOldScripts(before: string, after: string): string {
  const [old, now] = [parsePackageJson(before), parsePackageJson(after)];
  if (!old || !now) return before;
  const merged: PackageJson = { ...now };
  for (const key of [...RUNNER_KEYS, 'scripts']) merged[key] = old[key];
  return JSON.stringify(merged, null, 2);
}
