import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { z } from 'zod';
import { HostPattern } from '../../contract/options.ts';
import { FolderListing, InWorkspace, Trust, WorkspaceEntry } from '../../contract/workspace.ts';
import { loadSettings } from '../../platform/config/load.ts';
import { forgetAllowance, rememberAllowances, rememberedLines } from '../../platform/config/remember.ts';
import { trustProject } from '../../platform/config/trust.ts';
import { errorMessage, usageError } from '../../platform/errors.ts';
import { realFolder } from '../../platform/find-workspace.ts';
import { PROJECT_CONFIG } from '../../platform/paths.ts';
import { sentence } from '../../platform/sentence.ts';
import { parseAllowLine } from '../parse-allowance.ts';
import { mentionedFiles, searchFiles } from '../file-search.ts';
import { Refusal } from '../refusal.ts';
import type { Services } from '../services.ts';

const entry = (path: string): WorkspaceEntry => ({ path, name: basename(path) || path });

// A trailing separator fails for anything but a folder, or a link to one.
const isFolder = (path: string) => existsSync(`${path}/`);

export function workspaceRoutes({ route, app, workspaceOf }: Services) {
  const InTask = InWorkspace.extend({
    task: z.string().min(1).optional().describe("Look in this task's files."),
  });
  function filesOf({ workspace, task }: z.infer<typeof InTask>) {
    const folder = workspaceOf(workspace);
    return app.taskFolder(folder, task) ?? folder;
  }
  route(
    'GET /api/code/workspaces',
    { summary: "The server's workspace, then those with conversations.", answer: z.array(WorkspaceEntry) },
    () => [...new Set([app.workspace, ...app.workspaces()])].filter(isFolder).map(entry),
  );
  route(
    'POST /api/code/workspaces',
    {
      summary: 'Open a folder: check it, and take its first snapshot in the background.',
      body: z.strictObject({ path: z.string().min(1) }),
      answer: WorkspaceEntry,
    },
    ({ body }) => {
      const workspace = workspaceOf(body.path);
      void app.warm(workspace);
      return entry(workspace);
    },
  );
  route(
    'GET /api/code/folders',
    {
      summary: 'The folders inside a folder; by default, inside the home folder.',
      query: z.strictObject({ path: z.string().optional() }),
      answer: FolderListing,
    },
    ({ query }) => listFolders(realFolder(query.path ?? '', homedir())),
  );
  route(
    'GET /api/code/files',
    {
      summary: 'Paths that match loosely, best first. Ignored and secret files are left out.',
      query: InTask.extend({
        search: z.string().max(200).default(''),
        limit: z.coerce.number().int().min(1).max(1000).default(30),
      }),
      answer: z.array(z.string()),
    },
    ({ query }) => searchFiles(filesOf(query), query.search.trim(), query.limit),
  );
  route(
    'POST /api/code/mentions',
    {
      summary: 'The files that a text mentions as `@path`. Ignored and secret files are left out.',
      body: InTask.extend({ text: z.string() }),
      answer: z.array(z.string()),
    },
    ({ body }) => mentionedFiles(filesOf(body), body.text),
  );
  route(
    'GET /api/code/trust',
    { summary: "The project's config, and whether it is trusted.", query: InWorkspace, answer: Trust },
    ({ query }) => trustOf(workspaceOf(query.workspace)),
  );
  route(
    'POST /api/code/trust',
    {
      summary: 'Trust the content with this digest.',
      body: InWorkspace.extend({ digest: z.string() }),
      answer: Trust,
    },
    async ({ body }) => {
      const workspace = workspaceOf(body.workspace);
      if ((await trustOf(workspace)).digest !== body.digest) {
        const message = sentence`${PROJECT_CONFIG} has changed since it was read.`;
        throw new Refusal(409, { code: 'config_changed', message, fix: 'Read it again, then trust it.' });
      }
      trustProject(workspace, body.digest);
      return trustOf(workspace);
    },
  );
  route(
    'POST /api/code/allow',
    {
      summary: "Let the workspace's running and later turns reach a host.",
      body: InWorkspace.extend({ host: HostPattern }),
    },
    async ({ body }) =>
      void (await rememberAllowances(workspaceOf(body.workspace), { allow_host: [body.host] })),
  );
  route(
    'GET /api/code/allowances',
    {
      summary: 'What is remembered for the workspace, each as its option.',
      query: InWorkspace,
      answer: z.array(z.string()),
    },
    ({ query }) => rememberedLines(workspaceOf(query.workspace)),
  );
  route(
    'DELETE /api/code/allowances',
    {
      summary: 'Remove one of those, from the next turn on.',
      query: InWorkspace.extend({ allow: z.string() }),
    },
    ({ query }) => forgetAllowance(workspaceOf(query.workspace), query.allow),
  );
  route(
    'POST /api/code/allowances',
    {
      summary: "Remember the `allow` line of a receipt's `blocked` entry for the workspace.",
      body: InWorkspace.extend({ allow: z.string().max(100_000) }),
    },
    async ({ body }) =>
      void (await rememberAllowances(workspaceOf(body.workspace), parseAllowLine(body.allow))),
  );
}

async function listFolders(path: string): Promise<FolderListing> {
  const entries = await readdir(path, { withFileTypes: true }).catch((error: unknown) => {
    throw usageError(
      'bad_folder',
      sentence`${path} cannot be read: ${errorMessage(error)}`,
      'Choose another folder.',
    );
  });
  const folders = entries
    .filter((child) => !child.name.startsWith('.'))
    .filter((child) => child.isDirectory() || (child.isSymbolicLink() && isFolder(join(path, child.name))))
    .map(({ name }) => ({ name, path: join(path, name), repository: existsSync(join(path, name, '.git')) }))
    .sort((a, b) => a.name.localeCompare(b.name));
  return { path, parent: dirname(path) === path ? null : dirname(path), folders };
}

async function trustOf(workspace: string): Promise<Trust> {
  const { project } = await loadSettings(workspace);
  if (!project)
    return {
      path: join(workspace, PROJECT_CONFIG),
      content: null,
      digest: null,
      trusted: false,
      waiting: [],
    };
  const { text, ...facts } = project;
  return { ...facts, content: text };
}
