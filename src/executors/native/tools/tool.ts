import { relative, resolve, sep } from 'node:path';
import { z } from 'zod';
import type { ToolCall } from '../../../contract/event.ts';
import { expandHome, isInside } from '../../../platform/paths.ts';
import type { Settings } from '../../../platform/settings.ts';
import type { PermissionRequest } from '../../executor.ts';
import type { Image } from '../history.ts';
import type { Turn } from '../turn.ts';
import { meantPath } from '../../../sandbox/policy.ts';

export type Reach = NonNullable<NonNullable<Settings['posture']>['reach']>;

export interface Outcome {
  text: string;
  ok: boolean;
  image?: Image;
}

/** What a call would do. The gate decides on this, and only the gate calls `run`. */
export interface Action extends PermissionRequest {
  run(): Promise<Outcome | string>;
}

export interface Tool {
  name: string;
  description: string;
  /** JSON Schema. */
  inputSchema: object;
  kind: ToolCall['kind'];
  /** The least reach that has this tool. */
  needs: Reach;
  /** It changes nothing and brings in nothing untrusted, so it may run beside its like. */
  parallel?: boolean;
  /** Has no effects. An error thrown here, or by `run`, goes back to the model as the result. */
  prepare(input: Record<string, unknown>, turn: Turn): Promise<Action>;
}

export function defineTool<Input extends z.ZodObject>({
  input,
  prepare,
  ...tool
}: Omit<Tool, 'inputSchema' | 'prepare'> & {
  input: Input;
  prepare(input: z.output<Input>, turn: Turn): Action | Promise<Action>;
}): Tool {
  const { $schema: _, ...inputSchema } = z.toJSONSchema(input, { io: 'input', target: 'draft-7' });
  return {
    ...tool,
    inputSchema,
    async prepare(given, turn) {
      // Some models send null for an argument that they mean to leave out.
      const parsed = input.safeParse(
        Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null)),
      );
      if (!parsed.success)
        throw new Error(`Invalid arguments for ${tool.name}:\n${z.prettifyError(parsed.error)}`);
      return prepare(parsed.data, turn);
    },
  };
}

export const pathArgument = z.string().min(1).describe('Relative to the working folder, or absolute.');

export const absolutePath = ({ input }: Turn, path: string) =>
  meantPath(input.policy, resolve(input.cwd, expandHome(path)));

/** A path as the model should give it back. */
export const shownPath = ({ input }: Turn, path: string) =>
  isInside(input.workspace, path) ? relative(input.cwd, path).replaceAll(sep, '/') || '.' : path;
