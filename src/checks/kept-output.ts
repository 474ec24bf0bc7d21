import { Excerpt } from '../platform/text/clip.ts';

/** Each tool that runs several packages' scripts says so first, and then puts the task's name before each line. */
const TOOLS = [
  { banner: /^\W*(Packages in scope:|Running .* in \d+ packages)/, prefix: /^([@\w/.-]+:[\w:.-]+): ?/ }, // Turborepo
  { banner: /^Scope: .* workspace projects$/, prefix: /^(\S+ [\w:.-]+): ?/ }, // pnpm
];
const TASK_FAILED = /^Failed$|ELIFECYCLE|command finished with error|^npm (error|ERR!)/;
const MOST_TASKS = 500;

/** What is kept of a check's output. Where the lines of several tasks are interleaved, it keeps the failing ones whole. */
export class TaskOutput {
  readonly #all = new Excerpt();
  readonly #tasks = new Map<string, Excerpt>();
  readonly #failed = new Set<string>();
  #prefix: RegExp | undefined;

  /** Takes whole lines, and gives them as the test runner printed them. */
  add(lines: string): string {
    this.#all.add(lines);
    if (!this.#prefix && !/in scope:|Scope: | packages$/m.test(lines)) return lines;
    return lines.replace(/^.+/gm, (line) => {
      this.#prefix ??= TOOLS.find(({ banner }) => banner.test(line))?.prefix;
      const [prefix, task] = this.#prefix?.exec(line) ?? [];
      if (!task) return line;
      const own = line.slice(prefix!.length);
      if (!this.#tasks.has(task) && this.#tasks.size < MOST_TASKS) this.#tasks.set(task, new Excerpt());
      this.#tasks.get(task)?.add(`${own}\n`);
      if (TASK_FAILED.test(own)) this.#failed.add(task);
      return own;
    });
  }

  get text(): string {
    const failed = new Excerpt();
    for (const [task, { text }] of this.#tasks)
      if (this.#failed.has(task)) failed.add(`--- ${task} ---\n${text}`);
    return failed.text || this.#all.text;
  }
}
