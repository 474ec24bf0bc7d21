import { useEffect } from 'react';
import { create } from 'zustand';
import type { ErrorInfo, Task } from '../../client/index.ts';
import { api } from './api.ts';
import { describeFailure } from './failure.ts';
import { useServer } from './server.ts';

interface Listed {
  tasks?: Task[];
  error?: ErrorInfo;
}

/** The server reads every task's folder for a list, so lists are this far apart however many tasks stir. */
const PAUSE_MS = 500;
/** No news tells of an edit in a task's folder, or of a server that has started or ended there. */
const POLL_MS = 5000;

const useLists = create<Record<string, Listed>>(() => ({}));
/** By workspace whose list is being read: whether to read it once more. */
const reading = new Map<string, boolean>();

export async function loadTasks(workspace: string) {
  if (reading.has(workspace)) return void reading.set(workspace, true);
  do {
    reading.set(workspace, false);
    const listed = await api.tasks.list({ workspace }).then(
      (tasks): Listed => ({ tasks }),
      (error): Listed => ({ ...useLists.getState()[workspace], error: describeFailure(error) }),
    );
    useLists.setState({ [workspace]: listed });
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  } while (reading.get(workspace));
  reading.delete(workspace);
}

/** A workspace's tasks, kept current while they are shown. */
export function useTasks(workspace: string): Listed {
  useEffect(() => {
    const load = () => void (document.hidden || loadTasks(workspace));
    const timer = setInterval(load, POLL_MS);
    const unsubscribe = useServer.subscribe(
      (now, before) => (now.sessions !== before.sessions || now.revision !== before.revision) && load(),
    );
    void loadTasks(workspace);
    return () => {
      clearInterval(timer);
      unsubscribe();
    };
  }, [workspace]);
  return useLists((lists) => lists[workspace]) ?? {};
}

const NAME_WORDS = 4;
const NAME_LENGTH = 32;

/** A task's name, from the first words of its message. */
export function nameFrom(message: string) {
  const words = message
    .slice(0, 200)
    .normalize('NFD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z\d]+/g) ?? ['task'];
  return words.slice(0, NAME_WORDS).join('-').slice(0, NAME_LENGTH).replace(/-$/, '');
}

/** Makes the task for a message. A name that was typed must be free; one from the message gets a number until it is. */
export async function createTask(workspace: string, typed: string, message: string): Promise<string> {
  for (let count = 1; ; count++) {
    const name = typed || nameFrom(message) + (count > 1 ? `-${count}` : '');
    try {
      return (await api.tasks.create({ workspace, name })).name;
    } catch (error) {
      if (typed || describeFailure(error).code !== 'task_exists') throw error;
    }
  }
}
