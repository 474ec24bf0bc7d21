// Imports point down this list only.
const layers = [
  'cli/',
  'server/',
  'bridge/',
  'terminals/',
  'runtime/',
  'commits/',
  'tasks/',
  'turns/',
  'executors/',
  'checks/',
  'sandbox/',
  'apply/',
  'history/',
  'checkouts/',
  'git/',
  'snapshots/',
  'store/',
  'client/',
  'platform/',
  'contract/',
];

const only = (from, allowed) => ({
  name: `${from}-imports-only-${allowed.join('-')}`,
  severity: 'error',
  from: { path: `^src/${from}/` },
  to: { path: '^src/', pathNot: `^src/(${[from, ...allowed].join('|')})/` },
});

export default {
  forbidden: [
    ...layers.map((layer, index) => ({
      name: 'imports-point-down',
      severity: 'error',
      from: { path: `^src/${layer}` },
      to: { path: `^src/(${['web/', ...layers.slice(0, index)].join('|')})` },
    })),
    only('web', ['client', 'contract']),
    only('client', ['contract']),
    {
      name: 'acp-stays-in-its-adapters',
      severity: 'error',
      from: { pathNot: '^src/(executors/acp|bridge)/' },
      to: { path: '@agentclientprotocol' },
    },
  ],
  options: { doNotFollow: { path: 'node_modules' }, tsPreCompilationDeps: true },
};
