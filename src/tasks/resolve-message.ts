import { WORKSPACE_SIDE } from './conflict-markers.ts';

/** What a task's agent is told of the conflicts in it. */
export const resolveMessage = (paths: string[]) =>
  [
    'The project has changed since this work began. Those changes were merged in, and collide with yours in these files:',
    paths.map((path) => `- ${JSON.stringify(path)}`).join('\n'),
    'In a text file, your lines stand between "<<<<<<< task" and "=======", and the others between that and ">>>>>>> workspace". A side that is empty deleted those lines, or the whole file.',
    `Any other file is as you left it, and the other version lies beside it with the ending "${WORKSPACE_SIDE}". That is empty if the file was deleted.`,
    `Resolve each conflict so that both changes still do what they were meant to. Remove the markers and every "${WORKSPACE_SIDE}" file.`,
  ].join('\n\n');
