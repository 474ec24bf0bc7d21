import { exec } from 'node:child_process';
import { hash } from 'node:crypto';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, resolve } from 'node:path';
import { promisify } from 'node:util';
import { hostOf, isLoopback, portOf } from '../../platform/proxy.ts';
import { realPath, smallFileText } from '../../platform/real-path.ts';
import { isOpenToTurn, ownText } from '../confinement/agents/agent-settings.ts';
import { inHome } from '../confinement/home-folders.ts';
import type { Rules, TextSwap } from '../confinement/rules.ts';
import { withoutSecrets } from '../confinement/shell-files.ts';
import type { ChildPolicy } from '../policy.ts';
import { Authority } from './certificates.ts';
import { findKeys, keyFiles } from './find-keys.ts';

/** A key such as `ollama` is a stand-in itself, and might also be a word in a settings file. */
const STAND_IN = /^\s*(\S{0,7}|[a-z]{0,15})\s*$/i;
/** Programs tell the kind of a key by its start. */
const KIND = /^(sk-(ant-[a-z]+\d\d-|proj-|or-v1-)?|AIza)?/;
/** Claude Code notes the user's approval of a key by its last characters. */
const APPROVED_END = -20;
const APPROVAL_FIELD = /^customApiKeyResponses /;
/** Where Claude Code and Codex save a key. */
const KEY_FIELD = /^(primaryApiKey|OPENAI_API_KEY)$/;
/** As long as Claude Code itself keeps what `apiKeyHelper` printed. */
const COMMAND_KEY_MS = 5 * 60_000;
const PROXY_LOGIN = /(?<=_proxy"\s*:\s*"(?:\w+:\/\/)?)[^\s"/@:]+:[^\s"/]*@/gi;
const CERTIFICATES = '/run/chimera/certificates.pem';
const CERTIFICATE_VARIABLES = ['NODE_EXTRA_CA_CERTS', 'CODEX_CA_CERTIFICATE'];

let authority: Authority | undefined;

/** A key that is no longer than its approved end gets such a placeholder, so that one swap serves for both. */
function placeholderFor(key: string) {
  const digest = hash('sha256', key);
  return key.length <= -APPROVED_END
    ? `chimera-${digest.slice(0, 12)}`
    : `${KIND.exec(key)![0]}chimera-placeholder-${digest.slice(0, 32)}`;
}

interface Key {
  value: string;
  isCommand: boolean;
  placeholder: string;
  origins: URL[];
  printed?: { atMs: number; key: Promise<string> };
}

/** An agent's API keys, for which it gets placeholders. A key's placeholder is always the same. */
export class Placeholders implements TextSwap {
  /** Equal for two children that may stand in for each other. */
  readonly fingerprint: string;
  readonly #policy: ChildPolicy;
  readonly #variables: Record<string, string>;
  /** The agent's files, as they were when their keys were looked for. */
  readonly #texts: Map<string, string>;
  readonly #keys = new Map<string, Key>();
  /** Each text outside, with what the child sees for it. */
  #pairs: [string, string][] = [];
  #isTrusted = false;

  /** `variables` hold the real keys. One that the user passes by name is meant to go in. */
  constructor(policy: ChildPolicy, variables: Record<string, string>) {
    this.#policy = policy;
    this.#variables = variables;
    this.#texts = new Map(keyFiles(policy.agent!).map((path) => [path, ownText(path, policy)]));
    this.#findKeys();
    this.fingerprint = [...this.#keys.values()]
      .map(({ placeholder, origins }) => [placeholder, ...origins])
      .join();
  }

  learn(file: string, text: string) {
    for (const [path, known] of this.#texts) {
      if (known === text || realPath(path) !== file || isOpenToTurn(path, this.#policy)) continue;
      this.#texts.set(path, text);
      this.#findKeys();
    }
  }

  #findKeys() {
    const { agent, allow } = this.#policy;
    const passed = allow.pass_env.map((name) => this.#variables[name]);
    const texts = keyFiles(agent!).map((path) => this.#texts.get(path) ?? '');
    for (const { value, urls, isCommand = false } of findKeys(agent!, texts, this.#variables)) {
      const origins = urls.flatMap((url) => (/^https?:/.test(String(url)) && URL.parse(String(url))) || []);
      if (typeof value !== 'string' || origins.length === 0 || passed.includes(value)) continue;
      // A script that the turn can change must not run outside.
      if (isCommand ? !value || this.#namesOpenPath(value) : STAND_IN.test(value)) continue;
      const placeholder = placeholderFor(value);
      if (!this.#keys.has(value)) this.#keys.set(value, { value, isCommand, placeholder, origins: [] });
      const known = this.#keys.get(value)!.origins;
      for (const url of origins) if (!known.some(({ origin }) => origin === url.origin)) known.push(url);
    }
    const keys = [...this.#keys.values()].sort((a, b) => b.value.length - a.value.length);
    const quoted = (text: string) => JSON.stringify(text);
    this.#pairs = keys.flatMap(({ value, isCommand, placeholder }): [string, string][] =>
      isCommand
        ? [[quoted(value), quoted(`echo ${placeholder}`)]]
        : [
            [value, placeholder],
            [quoted(value.trim().slice(APPROVED_END)), quoted(placeholder.slice(APPROVED_END))],
          ],
    );
    // Chimera answers in a proxy's place, and logs in to it.
    for (const login of texts.join().match(PROXY_LOGIN) ?? []) this.#pairs.push([login, '']);
  }

  /** Those of PATH in which a turn cannot put a program. */
  #programFolders = () =>
    (process.env.PATH ?? '')
      .split(delimiter)
      .filter((folder) => isAbsolute(folder) && !isOpenToTurn(folder, this.#policy));

  #namesOpenPath(command: string) {
    const text = command.replace(/~(?=\/)|\$HOME|\$\{HOME\}/g, homedir()).replaceAll('\\ ', '\0');
    // A path may hold spaces, so the rest of the line is tried as well as each word.
    const words = [...text.matchAll(/(?<![^\s"'=;|&(`<])(?=([^\s"';|&()`<]+))(?=([^"']*))/g)].flatMap(
      ([, ...both]) => both,
    );
    const folders = this.#programFolders();
    return words.some((word) =>
      folders.some((folder) => isOpenToTurn(resolve(folder, word!.replaceAll('\0', ' ')), this.#policy)),
    );
  }

  toChild = (text: string) =>
    this.#pairs.reduce((all, [real, shown]) => all.replaceAll(real, () => shown), text);

  /** A key goes back only to where it was, or where it will be found again. From elsewhere the next child could read it. */
  fromChild = (value: unknown, own: unknown, keys: string[]): unknown => {
    const restore = (inner: unknown, key: string) => this.fromChild(inner, Object(own)[key], [...keys, key]);
    if (Array.isArray(value)) return value.map((inner, index) => restore(inner, String(index)));
    if (typeof value === 'object' && value)
      return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, restore(inner, key)]));
    if (typeof own === 'string' && this.toChild(own) === value) return own;
    const field = keys.join(' ');
    for (const key of this.#keys.values().filter(({ isCommand }) => !isCommand)) {
      if (KEY_FIELD.test(field) && value === key.placeholder) return key.value;
      if (APPROVAL_FIELD.test(field) && value === key.placeholder.slice(APPROVED_END))
        return key.value.trim().slice(APPROVED_END);
    }
    return value;
  };

  /** Takes the keys out of those of the agent's files that it does not get as copies. */
  concealFiles(rules: Rules) {
    for (const [path, text] of this.#texts) {
      const { mirror, copied, subject } = rules.at(realPath(path) ?? path);
      if (mirror || copied || subject === 'allowed') continue;
      if (this.toChild(text) === text) {
        rules.guardFile(path, path === inHome('.env') ? withoutSecrets(text, path) : text);
        continue;
      }
      // The other secrets in the home folder's dotenv file are not the agent's.
      const keyLines = text
        .split('\n')
        .flatMap((line) => (this.toChild(line) === line ? [] : this.toChild(line)));
      const shown =
        path === inHome('.env') ? [withoutSecrets(text, path), ...keyLines].join('\n') : this.toChild(text);
      rules.set(path, 'hidden', 'credentials', { text: shown });
    }
  }

  /** Takes the keys out of the agent's files and variables. */
  conceal(rules: Rules, variables: Record<string, string>) {
    this.concealFiles(rules);
    if (this.#keys.size === 0) return;
    for (const [name, value] of Object.entries(variables)) variables[name] = this.toChild(value);
    const own = [...CERTIFICATE_VARIABLES, 'SSL_CERT_FILE'].map((name) =>
      smallFileText(variables[name] ?? ''),
    );
    authority ??= new Authority();
    this.#isTrusted = true;
    rules.set(CERTIFICATES, 'read', 'system', { text: [authority.certificate, ...own].join('\n') });
    for (const name of CERTIFICATE_VARIABLES) variables[name] = CERTIFICATES;
  }

  /** The provider that a connection is meant for, if any key is for it. */
  providerAt(host: string, port: number): URL | undefined {
    // A child that started with no key does not trust our certificate. The next turn starts a new one.
    if (!this.#isTrusted) return undefined;
    const isSame = (url: URL) => hostOf(url) === host || (isLoopback(host) && isLoopback(hostOf(url)));
    const origins = [...this.#keys.values()].flatMap((key) => key.origins);
    return origins.find((url) => portOf(url) === port && isSame(url));
  }

  certificateFor = (provider: URL) => authority!.issue(hostOf(provider));

  /** Puts the real keys of this provider, and of no other, in place of their placeholders. */
  async reveal(text: string, provider: URL): Promise<string> {
    for (const key of this.#keys.values()) {
      if (!text.includes(key.placeholder) || !key.origins.some(({ origin }) => origin === provider.origin))
        continue;
      const real = key.isCommand ? await this.#printedBy(key) : key.value;
      text = text.replaceAll(key.placeholder, () => real.trim());
    }
    return text;
  }

  /** The command runs outside the sandbox, where the secrets that it reads are. If it fails, the provider says so. */
  #printedBy(key: Key) {
    if (
      !key.printed ||
      Date.now() - key.printed.atMs >
        (Number(process.env.CLAUDE_CODE_API_KEY_HELPER_TTL_MS) || COMMAND_KEY_MS)
    ) {
      const PATH = this.#programFolders().join(delimiter);
      const printing = promisify(exec)(key.value, {
        cwd: '/',
        env: { ...process.env, PATH },
        timeout: 60_000,
      });
      const failed = () => ((key.printed = undefined), key.placeholder);
      key.printed = { atMs: Date.now(), key: printing.then(({ stdout }) => stdout, failed) };
    }
    return key.printed.key;
  }
}
