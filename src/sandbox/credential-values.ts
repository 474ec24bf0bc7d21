import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { isSecretName } from '../platform/environment.ts';

export const URL_PASSWORD = /(?<=:\/\/)[^\s:@/]*:([^\s/]+)@/g;

const CREDENTIAL_NAME = /(^|_)(key|pass|pwd?|auth|authorization|salt|cookie)(_?\d+)?$|key_(base|data)$/i;
/** `SORT_KEY` and `CACHE_KEY` end like `STRIPE_KEY`, so here the value has a say. */
const VAGUE_NAME = /^(?!.*(api|secret|private|access)).*(key|auth|cookie)$/i;
/** `TOKEN_URL` and `SECRET_NAME` say where a secret is, not what it is. */
const ABOUT_A_SECRET =
  /(_(url|uri|host|endpoint|file|path|dir|name|type|header|helper|backend|store|ttl|expiry|expiration|expires(_in)?|timeout|length|algorithm|user(name)?)|(max|num)_\w*tokens)$/i;
const ORDINARY_WORD =
  /^(undefined|enabled|disabled|default|localhost|development|production|staging|example|testing|password|secret|changeme|postgres|postgresql|required|optional)$/i;
/** A small number, a version or an address, a reference to another variable, a placeholder, a path. */
const ORDINARY_SHAPE = /^(\d{1,7}|[\d.]+\.\d+|\$[A-Z_]+|\$\{.*\}|<.*>|(~|\.{0,2})(\/[a-z_.-]+\d*)+\/?)$/;
const KNOWN_TOKEN =
  /(?<![\w-])(?:(?:sk|rk|glpat|xox[abprs]|pypi)[-_][\w-]{16,}|(?:gh[pousr]|github_pat|npm|hf|whsec)_\w*\d\w{8,}|(?:AKIA|AIza)[\w-]{16,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})/g;
const NAME = /(?<![\w.-])([\w.-]{1,128})["']?[ \t]*[=:>][ \t]*/g;
const VALUE = /"((?:[^"\\]|\\.){0,16384})"|'([^']{0,16384})'|[^\r\n]{0,4096}/y;
const LONG_VALUE = 256;
const NETRC_OR_PGPASS = /(?:^|\s)password[ \t]+([^\s=:]\S*)|^[^\s:=]+:[\d*]+:(?:[^\s:]+:){2}(\S+)$/gm;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----([^-]+)/g;
const PUBLIC_BLOCK = /-----BEGIN (CERTIFICATE|PUBLIC KEY)-----[^-]+/g;

/** Masking a short or common value would mangle ordinary text, and would give the value away by that. */
const isWorthMasking = (value: string) =>
  value.length >= 6 && !ORDINARY_WORD.test(value) && !ORDINARY_SHAPE.test(value);

const looksRandom = (word: string) =>
  word.length >= 20 && /[a-z\d]{16}/i.test(word) && (word.match(/\d[a-z]|[a-z]\d/gi)?.length ?? 0) >= 3;

const snakeCase = (name: string) => name.replace(/(?<=[a-z])(?=[A-Z])|[.-]/g, '_');

const isCredential = (name: string, value: string) =>
  !ABOUT_A_SECRET.test(name) && !(VAGUE_NAME.test(name) && /^[a-z_.:-]{0,15}$/i.test(value));

const captures = (text: string, pattern: RegExp) =>
  [...text.matchAll(pattern)].map((match) => match[1] ?? match[2] ?? match[0]);

/** What is secret by its shape, whatever it is called. */
const recognisable = (text: string) => [
  ...captures(text, URL_PASSWORD),
  ...captures(text, KNOWN_TOKEN),
  ...captures(text.replaceAll('\\n', '\n'), PRIVATE_KEY).flatMap((body) => body.match(/\S{16,}/g) ?? []),
];

/** `passed`: the user forwarded it by name. */
export function credentialsInVariable(name: string, value: string, passed: boolean): string[] {
  const secret = (isSecretName(name) && isCredential(name, value)) || (passed && looksRandom(value));
  const whole = secret && !(isAbsolute(value) && existsSync(value)) ? value.trim().split(/\r?\n/) : [];
  return [...whole, ...recognisable(value)].filter(isWorthMasking);
}

function* namedValues(content: string): Generator<string> {
  let skipTo = 0;
  for (const match of content.matchAll(NAME)) {
    if (match.index < skipTo) continue;
    const name = snakeCase(match[1]!);
    if (!isSecretName(name) && !CREDENTIAL_NAME.test(name)) continue;
    VALUE.lastIndex = match.index + match[0].length;
    const [bare, double, single] = VALUE.exec(content)!;
    // Reading a long line again from each name in it would take quadratic time.
    if (bare.length > LONG_VALUE) skipTo = VALUE.lastIndex;
    const quoted = double ?? single;
    const value = quoted ?? bare.replace(/\s#.*|<\/.*/, '').trim();
    if (!isCredential(name, value) || (quoted === undefined && /^[[{]["'{]/.test(value))) continue;
    // As the file spells it; as a program that read the file prints it; as one field of a connection string.
    yield value;
    yield* value.replace(/\\(["\\])/g, '$1').split(/\r?\n/);
    if (quoted === undefined) yield value.split(/[;&"']| \w+=/, 1)[0]!;
  }
}

/** The credentials in a dotenv, INI, JSON, YAML, TOML, XML, netrc or PEM file. Its plain settings are left. */
export function credentialsInFile(file: string): string[] {
  const content = file.replace(PUBLIC_BLOCK, '').trim();
  const values = [
    ...namedValues(content),
    ...recognisable(content),
    ...captures(content, NETRC_OR_PGPASS),
    ...captures(content, /[\w+-]{20,}/g).filter(looksRandom),
    // A file that is nothing but the secret, such as a `master.key`.
    ...captures(content, /^[\w+/.-]{12,}={0,2}$/g).filter((word) => !/^[A-Z_]+=$/.test(word)),
  ];
  return [...new Set(values)].filter(isWorthMasking);
}
