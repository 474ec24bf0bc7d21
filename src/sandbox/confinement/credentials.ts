import { delimiter, isAbsolute, join } from 'node:path';
import type { ChildEnvironment } from '../../platform/environment.ts';
import { isInside } from '../../platform/paths.ts';
import { namesIn, realPath, smallFileText, statIfPresent } from '../../platform/real-path.ts';
import { URL_PASSWORD } from '../credential-values.ts';
import { inHome, inXdg } from './home-folders.ts';
import type { Rules } from './rules.ts';
import { hideShellSecrets } from './shell-files.ts';

const IN_HOME = [
  '.ssh',
  '.gnupg',
  '.aws',
  '.azure',
  '.kube',
  '.docker',
  '.oci',
  '.boto',
  '.s3cfg',
  '.netrc',
  '_netrc',
  '.git-credentials',
  '.pgpass',
  '.pypirc',
  '.vault-token',
  '.password-store',
  '.1password',
  '.gem/credentials',
  '.terraform.d/credentials.tfrc.json',
  '.pulumi/credentials.json',
  '.fly/config.yml',
  '.terraformrc',
  '.composer/auth.json',
  '.gsutil',
  '.aliyun',
  '.databrickscfg',
  '.kaggle',
  '.sentryclirc',
  '.my.cnf',
  '.mylogin.cnf',
  '.authinfo',
  '.dockercfg',
  '.msmtprc',
  '.subversion/auth',
  '.sbt/.credentials',
  '.ivy2/.credentials',
  '.huggingface/token',
];
/** Their links are not followed: they lead to instructions and skills that all agents share. */
const OTHER_AGENTS = ['.copilot', '.qwen'];
const IN_CONFIG = [
  'gcloud',
  'gh',
  'GitHub CLI',
  'glab-cli',
  'hub',
  'git/credentials',
  'doctl',
  'hcloud',
  'op',
  'rclone',
  'sops',
  'netlify',
  '.wrangler',
  'containers/auth.json',
  'composer/auth.json',
  'pypoetry/auth.toml',
  'github-copilot',
  'helm/registry',
  'helm/repositories.yaml',
  'configstore/firebase-tools.json',
  'stripe',
  'scw',
  'httpie/sessions',
  'ngrok',
];
/** Browsers hold cookies, and the token of the Code screen. */
const BROWSERS =
  /^(chromium|google-chrome|microsoft-edge|BraveSoftware|vivaldi|opera|mozilla|Google|Chromium|Firefox|Microsoft Edge|Arc|Vivaldi)/;
const BROWSERS_IN_HOME = [
  '.mozilla',
  '.var/app',
  'snap/firefox',
  'snap/chromium',
  'snap/brave',
  'Library/Safari',
  'Library/Cookies',
  ...['Google', 'Chromium', 'BraveSoftware', 'Vivaldi', 'Microsoft/Edge'].map(
    (name) => `AppData/Local/${name}`,
  ),
  'AppData/Roaming/Mozilla',
  'AppData/Roaming/Opera Software',
];
const ON_WINDOWS = [
  '.claude',
  '.claude.json',
  '.codex',
  '.gemini',
  '.npmrc',
  '.bash_history',
  'AppData/Roaming/Microsoft/Windows/PowerShell/PSReadLine',
];
const PATH_VARIABLES = [
  'KUBECONFIG',
  'AWS_CONFIG_FILE',
  'DOCKER_CONFIG',
  'GNUPGHOME',
  'GH_CONFIG_DIR',
  'CLOUDSDK_CONFIG',
];

const CREDENTIAL_LINE =
  /^[^\n=]*?(?:_auth|password|passphrase|token|secret|npmAuthIdent|extraheader)\w*"?[ \t]*[=:>](?!registry)(?:\\\r?\n|.)*$/gim;
const CREDENTIAL_FIELD = /([{,]\s*(?:token|password)\s*=\s*)(?:"[^"$]*"|'[^'$]*')/g;
/** With or without dashes. In another program's file, `user` is only a name. */
const CURL_LOGIN = /^[ \t]*(-[uUb]|(--)?((proxy-)?(user|pass|tlspassword)|oauth2-bearer|cookie)[ \t=:]).*/gm;
const CREDENTIAL_OPTIONS = [
  // A header, for curl or wget.
  /^[ \t]*(-H|(--)?(proxy-)?header)[ \t=:"']*[\w-]*(auth|token|key|secret|cookie).*/gim,
  /^[ \t]*\w*[-_]?passwd[ \t]*=.*/gim,
  // A proxy that is named without a scheme.
  /(?<=^[ \t]*(-x|[\w-]*proxy)[ \t=:"']+)[^\s/"'@:]+:[^\s/"']*@/gim,
  // Bundler files a login under its host's name or URL, and a setting under one of these.
  /^BUNDLE_(?!(MIRROR|BUILD|LOCAL|GEM|PATH)__|GITHUB__HTTPS:)\S+__\S+: .*/gm,
  // NuGet refuses the whole file if a user has no password.
  /<(packageSourceCredentials|apikeys)>[^]*?<\/\1>/gi,
];
const URL_LOGIN = /(?<=https?:\/\/)[^\s/"']+@/g;

/** A line that only names a variable holds no secret, and must work once the child is given that variable. */
function withoutCredentials(text: string, variables: Record<string, string>): string {
  const namesVariable = (line: string) =>
    (/[=:>]\s*["']?\$\{?(?:env\.)?(\w+)/.exec(line)?.[1] ?? '') in variables;
  return CREDENTIAL_OPTIONS.reduce((rest, option) => rest.replace(option, ''), text)
    .replace(URL_LOGIN, '')
    .replace(URL_PASSWORD, '')
    .replace(CREDENTIAL_FIELD, '$1""')
    .replace(CREDENTIAL_LINE, (line) => (namesVariable(line) ? line : ''));
}

/** Some programs keep to the XDG folder on every system, and others take the system's own. */
function configFolders(): string[] {
  if (process.platform === 'win32')
    return [inXdg('CONFIG'), process.env.APPDATA || inHome('AppData/Roaming')];
  return [inXdg('CONFIG'), ...(process.platform === 'darwin' ? [inHome('Library/Application Support')] : [])];
}

const cargoFolder = () => process.env.CARGO_HOME || inHome('.cargo');

/** The user's settings for git and the package managers. */
export const toolSettingsFiles = () => [
  process.env.npm_config_userconfig || process.env.NPM_CONFIG_USERCONFIG || inHome('.npmrc'),
  inHome('.gitconfig'),
  inXdg('CONFIG', 'git/config'),
  inXdg('CONFIG', 'uv/uv.toml'),
  join(cargoFolder(), 'config.toml'),
  inHome('.condarc'),
  inHome('.yarnrc'),
  inHome('.yarnrc.yml'),
  inHome('.bunfig.toml'),
  inHome('.m2/settings.xml'),
  inHome('.gradle/gradle.properties'),
  inHome('.pip/pip.conf'),
  inXdg('CONFIG', 'pip/pip.conf'),
  inXdg('CONFIG', 'pnpm/rc'),
];

/** These hold credentials too, but the hosts that they name are no registries of the user's. */
export const downloaderSettingsFiles = () => [
  join(process.env.CURL_HOME || inHome(), '.curlrc'),
  inXdg('CONFIG', 'curlrc'),
  process.env.WGETRC || inHome('.wgetrc'),
];

const otherSettingsFiles = () => [
  ...['.hgrc', '.gemrc', '.mambarc', '.bundle/config', '.cargo/config', '.nuget/NuGet/NuGet.Config'].map(
    (name) => inHome(name),
  ),
  ...['go/env', 'pdm/config.toml', 'NuGet/NuGet.Config'].map((name) => inXdg('CONFIG', name)),
];

/** Under WSL, the home folders on Windows' drives hold the same user's keys. */
const windowsHomes = () =>
  process.env.WSL_DISTRO_NAME || statIfPresent('/mnt/c/Users')
    ? namesIn('/mnt').flatMap((drive) =>
        drive.length === 1 ? namesIn(`/mnt/${drive}/Users`).map((user) => `/mnt/${drive}/Users/${user}`) : [],
      )
    : [];

/** Listed first, since each look at a Windows drive is slow. */
function windowsSecrets(home: string): string[] {
  const names = new Set(namesIn(home));
  return [
    ...IN_HOME,
    ...OTHER_AGENTS,
    ...BROWSERS_IN_HOME,
    ...ON_WINDOWS,
    ...IN_CONFIG.flatMap((name) => [`.config/${name}`, `AppData/Roaming/${name}`]),
  ].flatMap((name) => (names.has(name.split('/')[0]!) ? join(home, name) : []));
}

/** The files that a withheld variable points to go too. */
export function hideCredentials(
  rules: Rules,
  { withheld, variables }: ChildEnvironment,
  workspace: string,
): void {
  const { env } = process;
  const cargo = cargoFolder();
  // Git would take a covered project file for a changed one. A variable may also name /dev/null, or a home folder.
  const coverable = (path: string) => {
    const stat = isAbsolute(path) && statIfPresent(path);
    if (!stat || isInside(workspace, realPath(path) ?? path)) return false;
    return stat.isFile() || (stat.isDirectory() && !isInside(path, inHome()));
  };
  const pointedTo = (names: string[]) =>
    names.flatMap((name) => env[name]?.split(delimiter) ?? []).filter(coverable);
  const stores = [
    ...IN_HOME.map((name) => inHome(name)),
    ...configFolders().flatMap((folder) => IN_CONFIG.map((name) => join(folder, name))),
  ];
  const paths = [
    ...stores,
    ...[...OTHER_AGENTS, ...BROWSERS_IN_HOME].map((name) => inHome(name)),
    ...[inXdg('CONFIG'), inHome('Library/Application Support')].flatMap((folder) =>
      namesIn(folder).flatMap((name) => (BROWSERS.test(name) ? join(folder, name) : [])),
    ),
    ...['keyrings', 'uv/credentials', 'com.vercel.cli'].map((name) => inXdg('DATA', name)),
    ...['token', 'stored_tokens'].map((name) => inXdg('CACHE', 'huggingface', name)),
    join(cargo, 'credentials'),
    join(cargo, 'credentials.toml'),
    '/etc/shadow',
    ...windowsHomes().flatMap(windowsSecrets).filter(coverable),
    ...pointedTo(PATH_VARIABLES),
    // A program, such as a credential helper, is no secret.
    ...pointedTo(withheld).filter((path) => {
      const stat = statIfPresent(path);
      return stat?.isFile() && !(stat.mode & 0o111);
    }),
  ];
  for (const path of paths) rules.set(path, 'hidden', 'credentials');
  for (const folder of stores.filter((path) => statIfPresent(path)?.isDirectory()))
    for (const entry of namesIn(folder).map((name) => join(folder, name)))
      if (realPath(entry) !== entry) rules.hideTarget(entry, workspace);

  // These also hold settings, such as which registry to use, so the child gets them without their credentials.
  const settings = [...toolSettingsFiles(), ...downloaderSettingsFiles(), ...otherSettingsFiles()];
  for (const path of settings.filter((each) => isAbsolute(each))) {
    const original = smallFileText(path);
    const text = withoutCredentials(
      path.endsWith('curlrc') ? original.replace(CURL_LOGIN, '') : original,
      variables,
    );
    rules.guardFile(path, text);
    if (text !== original && coverable(path)) rules.set(path, 'hidden', 'credentials', { text });
  }
  hideShellSecrets(rules, workspace);
}
