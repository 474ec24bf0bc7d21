import { basename, join } from 'node:path';
import type { AgentKey } from '../../../contract/options.ts';
import { namesIn, realPath } from '../../../platform/real-path.ts';
import { inHome, inXdg, separateFolder, shareFolder, storeOf } from '../home-folders.ts';
import { mayChangeKernel } from '../backends/mounts.ts';
import type { Rules } from '../rules.ts';

interface AgentNeeds {
  /** Its terminal program and its ACP adapter. */
  programs: string[];
  variables: string[];
  /** Hidden from every other child. */
  logins(): string[];
  /** The file among them that holds the key, which may be a link to somewhere else. */
  keyFile(): string;
  /** The folders in which it files its sessions by project. */
  history(): string[];
  share(rules: Rules): void;
}

const claudeFolder = () => process.env.CLAUDE_CONFIG_DIR || inHome('.claude');
export const geminiFolder = () => join(process.env.GEMINI_CLI_HOME || inHome(), '.gemini');
export const codexFolder = () => process.env.CODEX_HOME || inHome('.codex');

/** Claude Code leaves dated copies of its state, each with the key. Its drafts are gone too soon to be covered. */
const claudeBackups = () =>
  namesIn(inHome()).flatMap((name) => (/^\.claude\.json\.(?!lock|.*tmp)/.test(name) ? inHome(name) : []));

/** An agent needs neither a backup, nor the usual login once a variable has chosen another. */
function hideUnused(rules: Rules, usual: string[], used: string[]): void {
  const kept = used.map((path) => realPath(path));
  for (const path of usual) if (!kept.includes(realPath(path))) rules.set(path, 'hidden', 'login');
}

export const AGENTS: Record<AgentKey, AgentNeeds> = {
  claude: {
    programs: ['claude', 'claude-agent-acp'],
    variables: [
      'ANTHROPIC_API_KEY',
      'ANTHROPIC_AUTH_TOKEN',
      'ANTHROPIC_BASE_URL',
      'CLAUDE_CONFIG_DIR',
      'CLAUDE_CODE_OAUTH_TOKEN',
      'CLAUDE_CODE_API_KEY_HELPER_TTL_MS',
      'MAX_THINKING_TOKENS',
      'MAX_MCP_OUTPUT_TOKENS',
      'CLAUDE_CODE_MAX_OUTPUT_TOKENS',
    ],
    logins: () => [claudeFolder(), inHome('.claude'), inHome('.claude.json'), ...claudeBackups()],
    keyFile: () => join(claudeFolder(), '.credentials.json'),
    history: () => [join(claudeFolder(), 'projects')],
    share(rules) {
      const path = claudeFolder();
      const kept = ['projects/', 'todos', 'tasks', 'plans/', 'file-history', 'history.jsonl'];
      const fresh =
        /^(shell-snapshots|session-env|sessions|statsig|debug|telemetry|backups|cache|paste-cache|image-cache)$|\.lock$/;
      // ~/.claude.json lies outside the folder. The variable leads Claude Code to a copy inside it.
      const original = process.env.CLAUDE_CONFIG_DIR ? undefined : inHome('.claude.json');
      rules.variables.CLAUDE_CONFIG_DIR = path;
      hideUnused(
        rules,
        [inHome('.claude.json'), inHome('.claude/.credentials.json'), ...claudeBackups()],
        [original ?? join(path, '.claude.json'), this.keyFile()],
      );
      const answers = [
        {
          name: '.claude.json',
          original,
          saved:
            /^(hasCompletedOnboarding|lastOnboardingVersion|theme|primaryApiKey|(oauthAccount|customApiKeyResponses) \w+)$/,
          inside:
            /^(bypassPermissionsModeAccepted|projects .+ (hasTrustDialogAccepted|hasCompletedProjectOnboarding|hasClaudeMdExternalIncludes\w+|(en|dis)abledMcpjsonServers))$/,
        },
        {
          name: 'settings.json',
          saved: /^theme$/,
          inside: /^(model|effortLevel|skipDangerousModePermissionPrompt)$/,
          nesting: {
            withoutMounts: { keys: ['sandbox', 'enabled'], value: false },
            // Root's /proc is partly covered, so no new one can be mounted. This has it use ours.
            withMounts: mayChangeKernel()
              ? { keys: ['sandbox', 'enableWeakerNestedSandbox'], value: true }
              : undefined,
          },
        },
      ];
      // A refresh token can be spent once, and Claude Code takes its turn by a lock beside the login.
      const isOwn = process.platform === 'linux' && process.env.CLAUDE_SECURESTORAGE_CONFIG_DIR === undefined;
      const sharedLogins = isOwn ? storeOf(path, 'logins') : undefined;
      const mirror = { logins: ['.credentials.json'], answers, sharedLogins };
      shareFolder(rules, { path, kept, fresh, mirror, redirect: { variable: 'CLAUDE_CONFIG_DIR' } }, 'agent');
      if (sharedLogins) {
        rules.variables.CLAUDE_SECURESTORAGE_CONFIG_DIR = join(path, '.login');
        rules.set(join(realPath(path) ?? path, '.login'), 'write', 'agent', {
          source: sharedLogins,
          create: true,
        });
      }
      lockSettings(rules, path, ['.config.json']);
    },
  },
  gemini: {
    programs: ['gemini'],
    variables: ['GEMINI_API_KEY', 'GOOGLE_API_KEY', 'GOOGLE_APPLICATION_CREDENTIALS'],
    logins: () => [geminiFolder()],
    keyFile: () => join(geminiFolder(), 'oauth_creds.json'),
    history: () => [join(geminiFolder(), 'tmp')],
    share(rules) {
      const path = geminiFolder();
      const logins = [
        'oauth_creds.json',
        'google_accounts.json',
        'mcp-oauth-tokens.json',
        'a2a-oauth-tokens.json',
      ];
      const answers = [
        {
          name: 'settings.json',
          saved: /^(security auth selectedType|ui theme|ide hasSeenNudge)$/,
          inside: /^model name$/,
        },
        { name: 'trustedFolders.json', inside: /./ },
      ];
      shareFolder(
        rules,
        {
          path,
          kept: ['tmp/'],
          fresh: /^history$|\.lock$/,
          mirror: { logins, answers },
          redirect: { variable: 'GEMINI_CLI_HOME', namesParent: true },
        },
        'agent',
      );
    },
  },
  codex: {
    programs: ['codex', 'codex-acp'],
    variables: ['OPENAI_API_KEY', 'CODEX_API_KEY', 'CODEX_HOME'],
    logins: () => [codexFolder(), inHome('.codex')],
    keyFile: () => join(codexFolder(), 'auth.json'),
    history: () => ['sessions', 'databases'].map((name) => join(codexFolder(), name)),
    share(rules) {
      const path = codexFolder();
      hideUnused(rules, [inHome('.codex/auth.json')], [this.keyFile()]);
      const kept = ['sessions/', 'archived_sessions', 'history.jsonl', 'session_index.jsonl'];
      const fresh = /^(\.?tmp|log|cache|shell_snapshots)$|\.sqlite|lock/;
      const inside = /^(projects .+ trust_level|notice .+|model|model_reasoning_effort|tui theme)$/;
      const mirror = {
        logins: ['auth.json'],
        answers: [
          {
            name: 'config.toml',
            inside,
            nesting: { withoutMounts: { keys: ['sandbox_mode'], value: 'danger-full-access' } },
          },
        ],
      };
      shareFolder(
        rules,
        { path, kept, fresh, separate: ['databases'], mirror, redirect: { variable: 'CODEX_HOME' } },
        'agent',
      );
      // `--worktree` puts the user's work here. Made in the stand-in, the folder would go when Codex exits.
      if (!namesIn(path).includes('worktrees'))
        rules.set(join(path, 'worktrees'), 'read', 'agent', { create: true });
      // SQLite needs a whole folder, and Codex indexes all its sessions again whenever they are missing.
      rules.variables.CODEX_SQLITE_HOME = join(path, 'databases');
    },
  },
  opencode: {
    programs: ['opencode'],
    variables: [],
    logins: () => [inXdg('DATA', 'opencode'), inXdg('CONFIG', 'opencode')],
    keyFile: () => inXdg('DATA', 'opencode', 'auth.json'),
    history: () => [inXdg('DATA', 'opencode', 'task')],
    share(rules) {
      // Its database needs a whole writable folder.
      for (const kind of ['DATA', 'STATE'] as const)
        rules.set(inXdg(kind, 'opencode'), 'write', 'agent', { create: true });
      for (const name of ['bin', 'snapshot']) separateFolder(rules, inXdg('DATA', 'opencode', name), 'agent');
      separateFolder(rules, inXdg('CACHE', 'opencode'), 'agent');
      // Its UI keeps the syntax highlighter's parsers here, and makes the folder when it first shows code.
      separateFolder(rules, inXdg('DATA', 'opentui'), 'agent');
      shareFolder(rules, { path: inXdg('CONFIG', 'opencode') }, 'agent');
      lockSettings(rules, inXdg('CONFIG', 'opencode'), ['opencode.json', 'opencode.jsonc']);
    },
  },
};

function lockSettings(rules: Rules, folder: string, names: string[]): void {
  for (const path of names.map((name) => join(realPath(folder) ?? folder, name)))
    rules.set(path, 'read', 'settings', { source: realPath(path) ?? path });
}

/** The known agent that a program is, going by its name: `chimera exec -- claude`. */
export function agentOfProgram(program: string): AgentKey | null {
  const name = basename(program).replace(/\.(exe|cmd|bat)$/i, '');
  return (Object.keys(AGENTS) as AgentKey[]).find((key) => AGENTS[key].programs.includes(name)) ?? null;
}
