/** What `allow_host` takes: a name, `*.` and a name, or an address, each with an optional port. */
export interface HostPattern {
  host: string;
  port?: number;
}

export const HOST_PATTERN_HELP =
  'a name, a *. pattern or an address, with an optional port: example.com, *.example.com, 10.0.0.5:5432';

/** null for anything else, such as a URL. */
export function parseHostPattern(text: string): HostPattern | null {
  const bracketed = /^[\da-f]*:[\da-f]*:[\da-f:.]*$/i.test(text) ? `[${text}]` : text;
  const [, star = '', name, port] =
    /^(\*\.)?([\p{L}\p{N}_-]+(?:\.[\p{L}\p{N}_-]+)*|\[[\da-f:.]+\])\.?(?::(\d{1,5}))?$/iu.exec(bracketed) ??
    [];
  if (!name || !URL.canParse(`http://${name}`) || (port && (Number(port) < 1 || Number(port) > 65535)))
    return null;
  const host = new URL(`http://${name}`).hostname.replace(/^\[|\]$/g, '');
  if (star && /^[\d.]+$|:/.test(host)) return null;
  return { host: star + host, ...(port && { port: Number(port) }) };
}

/** `host` is in lower case. A `*.` pattern covers the names below its domain, at any depth. */
export function matchesHost(patterns: string[], host: string, port: number): boolean {
  return patterns.some((text) => {
    const pattern = parseHostPattern(text);
    if (!pattern || (pattern.port ?? port) !== port) return false;
    return pattern.host.startsWith('*.') ? host.endsWith(pattern.host.slice(1)) : host === pattern.host;
  });
}

/** The narrowest pattern that a person would write for a connection. */
export const patternFor = (host: string, port: number) =>
  port === 80 || port === 443 ? host : `${host.includes(':') ? `[${host}]` : host}:${port}`;
