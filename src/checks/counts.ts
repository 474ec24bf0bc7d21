export interface Counts {
  passed: number;
  skipped: number;
}

/** The closing lines of node --test, pytest, Jest, Vitest, Mocha, Bun, cargo and Deno. */
const SUMMARY =
  /^[#ℹ] (pass|skipped|todo) +\d+$|^(=+ )?\d+ \w+.* in [\d.]+s|^[ \t]*Tests:? +\d.*|^ {1,2}\d+ (passing \(|pending$|pass$|skip$|todo$)|^test result: .*|^(ok|FAILED) \| \d.*/gm;
const PASSED = /\bpass +(\d+)|\b(\d+) pass/g;
const SKIPPED = /^[#ℹ] (?:skipped|todo) +(\d+)|\b(\d+) (?:skip|todo|pending|ignored|xfailed)/gm;

const sum = (text: string, numbers: RegExp) =>
  text.matchAll(numbers).reduce((all, [, first, second]) => all + Number(first ?? second), 0);

/** Adds what these lines of output report. A check may run several suites. null until a runner gives a count. */
export function addCounts(counts: Counts | null, lines: string): Counts | null {
  const summaries = lines.match(SUMMARY)?.join('\n') ?? '';
  // unittest counts what it skipped among what it ran.
  const ran = sum(lines, /^Ran (\d+) tests? in /gm);
  const outcomes = lines.match(/^(OK|FAILED) \(.*/gm)?.join('\n') ?? '';
  const left = sum(outcomes, /(?:skipped|failures|errors)=(\d+)/g);
  if (!summaries && ran + left === 0) return counts;
  return {
    passed: (counts?.passed ?? 0) + sum(summaries, PASSED) + ran - left,
    skipped: (counts?.skipped ?? 0) + sum(summaries, SKIPPED) + left,
  };
}
