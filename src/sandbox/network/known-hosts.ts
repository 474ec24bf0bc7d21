// The hosts that a turn may reach with no set-up. A domain under which anyone can run a server is never listed whole.
import type { AgentKey } from '../../contract/options.ts';
import { cloudLogin, GOOGLE_LOGIN_HOSTS } from '../confinement/agents/cloud-logins.ts';
import type { ChildPolicy } from '../policy.ts';

const list = (text: string) => text.trim().split(/\s+/);

const REGISTRIES = list(`
  registry.npmjs.org registry.npmjs.com www.npmjs.com registry.yarnpkg.com repo.yarnpkg.com jsr.io npm.jsr.io
  nodejs.org deno.land dl.deno.land bun.sh bun.com get.pnpm.io
  pypi.org files.pythonhosted.org pypi.python.org bootstrap.pypa.io www.python.org astral.sh releases.astral.sh
  download.pytorch.org conda.anaconda.org repo.anaconda.com
  crates.io index.crates.io static.crates.io static.rust-lang.org
  proxy.golang.org sum.golang.org go.dev golang.org dl.google.com
  repo.maven.apache.org repo1.maven.org central.sonatype.com maven.google.com
  services.gradle.org plugins.gradle.org plugins-artifacts.gradle.org downloads.gradle.org
  rubygems.org index.rubygems.org api.nuget.org www.nuget.org globalcdn.nuget.org
  packagist.org repo.packagist.org getcomposer.org hex.pm repo.hex.pm builds.hex.pm pub.dev
  hackage.haskell.org cran.r-project.org cloud.r-project.org cdn.cocoapods.org repo.clojars.org
  registry.terraform.io releases.hashicorp.com
  deb.debian.org security.debian.org archive.ubuntu.com security.ubuntu.com ports.ubuntu.com dl-cdn.alpinelinux.org
  cdn.playwright.dev playwright.download.prss.microsoft.com binaries.prisma.sh download.cypress.io cdn.cypress.io
  fonts.googleapis.com fonts.gstatic.com
`);

const CODE_HOSTS = list(`
  github.com api.github.com codeload.github.com ssh.github.com raw.githubusercontent.com
  objects.githubusercontent.com release-assets.githubusercontent.com
  gitlab.com bitbucket.org codeberg.org git.sr.ht
`);

const DOCUMENTATION = list(`
  developer.mozilla.org www.typescriptlang.org docs.npmjs.com docs.deno.com docs.python.org peps.python.org
  packaging.python.org docs.astral.sh doc.rust-lang.org docs.rs pkg.go.dev docs.oracle.com kotlinlang.org
  docs.gradle.org maven.apache.org learn.microsoft.com docs.ruby-lang.org ruby-doc.org www.php.net hexdocs.pm
  dart.dev api.dart.dev www.swift.org docs.swift.org en.cppreference.com git-scm.com docs.github.com
`);

const ANTHROPIC = list(`
  api.anthropic.com console.anthropic.com platform.claude.com claude.ai claude.com code.claude.com
  docs.claude.com mcp-proxy.anthropic.com
`);
const OPENAI = list('api.openai.com auth.openai.com chatgpt.com');

const AGENT_HOSTS: Record<AgentKey, string[]> = {
  claude: ANTHROPIC,
  gemini: [
    ...GOOGLE_LOGIN_HOSTS,
    ...list('generativelanguage.googleapis.com cloudcode-pa.googleapis.com www.googleapis.com'),
  ],
  codex: OPENAI,
  opencode: list('opencode.ai models.opencode.ai models.dev'),
};

/** Each provider's API, by the variable that holds its key. */
export const PROVIDER_HOSTS: Record<string, string[]> = {
  ANTHROPIC_API_KEY: ['api.anthropic.com'],
  ANTHROPIC_AUTH_TOKEN: ['api.anthropic.com'],
  CLAUDE_CODE_OAUTH_TOKEN: ['api.anthropic.com', 'mcp-proxy.anthropic.com'],
  OPENAI_API_KEY: ['api.openai.com'],
  CODEX_API_KEY: ['api.openai.com'],
  GEMINI_API_KEY: ['generativelanguage.googleapis.com'],
  GOOGLE_API_KEY: ['generativelanguage.googleapis.com', 'aiplatform.googleapis.com'],
  GOOGLE_GENERATIVE_AI_API_KEY: ['generativelanguage.googleapis.com'],
  OPENROUTER_API_KEY: ['openrouter.ai'],
  OPENCODE_API_KEY: ['opencode.ai'],
  GROQ_API_KEY: ['api.groq.com'],
  MISTRAL_API_KEY: ['api.mistral.ai'],
  DEEPSEEK_API_KEY: ['api.deepseek.com'],
  XAI_API_KEY: ['api.x.ai'],
  CEREBRAS_API_KEY: ['api.cerebras.ai'],
  TOGETHER_API_KEY: ['api.together.xyz', 'api.together.ai'],
  FIREWORKS_API_KEY: ['api.fireworks.ai'],
  HF_TOKEN: ['router.huggingface.co'],
};

/** OpenCode can use any provider, and some by a login. */
const OPENCODE_PROVIDERS = [
  ...Object.values(PROVIDER_HOSTS).flat(),
  ...ANTHROPIC,
  ...OPENAI,
  'api.githubcopilot.com',
];

/** The agents' usage reports, and what a browser does in the background. They are refused without a question. */
export const TELEMETRY = list(`
  statsig.anthropic.com *.statsig.com statsigapi.net *.datadoghq.com *.sentry.io cdn.growthbook.io
  play.googleapis.com ab.chatgpt.com
  clients2.google.com clients4.google.com *.clients.google.com *.gvt1.com *.gvt2.com mtalk.google.com
  update.googleapis.com clientservices.googleapis.com safebrowsing.googleapis.com content-autofill.googleapis.com
  optimizationguide-pa.googleapis.com *.telemetry.mozilla.org *.services.mozilla.com detectportal.firefox.com
`);

export const knownHosts = (policy: ChildPolicy): string[] => [
  ...(policy.agent ? AGENT_HOSTS[policy.agent] : []),
  ...(policy.agent === 'opencode' ? OPENCODE_PROVIDERS : []),
  ...cloudLogin(policy).hosts,
  ...Object.entries(PROVIDER_HOSTS).flatMap(([name, hosts]) =>
    policy.allow.pass_env.includes(name) ? hosts : [],
  ),
  ...REGISTRIES,
  ...CODE_HOSTS,
  ...DOCUMENTATION,
];
