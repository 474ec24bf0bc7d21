// The certificates with which Chimera stands between an agent and its provider. Node can sign, but cannot write
// X.509, so the few structures are encoded here. The private keys exist only in this process's memory.
import { generateKeyPairSync, type KeyObject, randomBytes, sign } from 'node:crypto';
import { isIP } from 'node:net';
import { addressBytes } from '../network/addresses.ts';

const DAY_MS = 86_400_000;

function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const { length } = body;
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 255];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}

const hex = (text: string) => Buffer.from(text, 'hex');
const sequence = (...parts: Buffer[]) => der(0x30, ...parts);
const identifier = (encoded: string) => der(6, hex(encoded));
const TRUE = der(1, hex('ff'));
const ECDSA_WITH_SHA256 = sequence(identifier('2a8648ce3d040302'));
const [COMMON_NAME, KEY_USAGE, OTHER_NAMES, CONSTRAINTS, PURPOSES] = [
  '550403',
  '551d0f',
  '551d11',
  '551d13',
  '551d25',
];
const SERVER_PURPOSE = '2b06010505070301';

const named = (name: string) =>
  sequence(der(0x31, sequence(identifier(COMMON_NAME), der(0x0c, Buffer.from(name)))));
const inDays = (days: number) =>
  der(
    0x17,
    Buffer.from(new Date(Date.now() + days * DAY_MS).toISOString().replace(/^\d\d|\.\d+|[-:T]/g, '')),
  );
const extension = (id: string, value: Buffer, isCritical = false) =>
  sequence(identifier(id), ...(isCritical ? [TRUE] : []), der(4, value));

const newKeys = () => generateKeyPairSync('ec', { namedCurve: 'P-256' });

export class Authority {
  /** In PEM, for the child to trust. */
  readonly certificate: string;
  readonly #name = `Chimera sandbox ${randomBytes(4).toString('hex')}`;
  readonly #keys = newKeys();

  constructor() {
    this.certificate = this.#sign(this.#name, this.#keys.publicKey, [
      extension(CONSTRAINTS, sequence(TRUE), true),
      extension(KEY_USAGE, der(3, hex('0204')), true),
    ]);
  }

  /** What a TLS server for this host needs. */
  issue(host: string): { key: string; cert: string } {
    const { publicKey, privateKey } = newKeys();
    const cert = this.#sign('Chimera', publicKey, [
      extension(
        OTHER_NAMES,
        sequence(isIP(host) ? der(0x87, addressBytes(host)) : der(0x82, Buffer.from(host))),
      ),
      extension(PURPOSES, sequence(identifier(SERVER_PURPOSE))),
    ]);
    return { key: privateKey.export({ type: 'pkcs8', format: 'pem' }) as string, cert };
  }

  #sign(subject: string, key: KeyObject, extensions: Buffer[]) {
    const signed = sequence(
      der(0xa0, der(2, hex('02'))),
      der(2, hex('01'), randomBytes(15)),
      ECDSA_WITH_SHA256,
      named(this.#name),
      sequence(inDays(-1), inDays(365)),
      named(subject),
      key.export({ type: 'spki', format: 'der' }),
      der(0xa3, sequence(...extensions)),
    );
    const signature = der(3, hex('00'), sign('sha256', signed, this.#keys.privateKey));
    const lines = sequence(signed, ECDSA_WITH_SHA256, signature)
      .toString('base64')
      .match(/.{1,64}/g)!;
    return ['-----BEGIN CERTIFICATE-----', ...lines, '-----END CERTIFICATE-----', ''].join('\n');
  }
}
