import { findWorkspace } from '../platform/find-workspace.ts';
import { chimeraFolders, isInside } from '../platform/paths.ts';
import { realPath } from '../platform/real-path.ts';
import type { Flags } from './flags.ts';

/** The workspace whose settings a turn that starts here gets. In a task's folder, that is the task's workspace. */
export async function ownWorkspace(flags: Pick<Flags, 'C'>): Promise<string> {
  const { workspace } = findWorkspace(process.cwd(), flags.C);
  if (!isInside(realPath(chimeraFolders().copies)!, workspace)) return workspace;
  const [{ Store }, { originOf }] = await Promise.all([
    import('../store/store.ts'),
    import('../turns/queries/find-task.ts'),
  ]);
  const store = new Store();
  try {
    return originOf(store, workspace);
  } finally {
    store.close();
  }
}
