import { patternFor } from '../../contract/host-pattern.ts';
import { hostOf, portOf } from '../../platform/proxy.ts';
import type { Settings } from '../../platform/settings.ts';
import type { ChildPolicy } from '../policy.ts';

/** The hosts of the URLs in a text, as patterns. */
export const hostsIn = (text: string) =>
  (text.match(/\b(https?|wss?):\/\/[^\s"'<>,|\\]+/g) ?? [])
    .flatMap((each) => URL.parse(each) ?? [])
    .map((url) => patternFor(hostOf(url), portOf(url)));

/** A policy's `filter`. */
export const filterOf = (settings: Settings, workspace: string, watcher = ''): ChildPolicy['filter'] =>
  settings.network === 'open'
    ? undefined
    : { workspace, watcher, mcpHosts: hostsIn(JSON.stringify(settings.mcp_servers)) };
