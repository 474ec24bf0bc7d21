// What test runners print. Each pattern reads one line.
import { addCounts, type Counts } from './counts.ts';

/** With how often each failure is printed, where tests in different files can share a name. */
const FAILING: [pattern: RegExp, timesPrinted?: number][] = [
  [/^[ \t]*not ok \d+ - (?!.* # (?:TODO|SKIP))(.+)$/gm, 1], // TAP
  [/^[ \t]*✖ (.+) \([\d.]+ms\)$/gm, 2], // node --test
  [/^[ \t]*● (?!Console$|Validation)(.+)$/gm], // Jest
  [/^ FAIL {2}(.+?)(?: \[ \S+ \])?$/gm], // Vitest
  [/^ {4,}\d+\) (.+)$/gm], // Mocha, in a suite. Its summary's numbered line names only the outermost suite.
  [/^ {2}\d+\) (?!(?:Failure|Error):$)(.+):$/gm], // Mocha, outside any suite
  [/^ +\d+\) ((?:test|doctest|property) .+ \([A-Z][\w.]*\))$/gm], // ExUnit
  [/^\(fail\) (.+?)(?: \[[\d.]+m?s\])?$/gm], // Bun
  [/^(?:FAILED|ERROR) (\S+\.py(?:::[^\s[]+(?:\[.*?\](?= - |$))?)?)/gm], // pytest
  [/^(?:FAIL|ERROR): (\w+ \([\w.]+\))/gm], // unittest
  [/^test (.+) \.\.\. FAILED$/gm, 1], // cargo
  [/^[ \t]*--- FAIL: (\S+)/gm, 1], // go
  [/^FAIL\t(\S+) \[(?:build|setup) failed\]$/gm], // go
  [/^(?:\[ERROR\] )?(?!Tests run:)(\S+) +(?:-- )?Time elapsed: [^<\n]*<<< (?:FAILURE|ERROR)/gm], // Maven
  [/^([\w.$]+ > .+) FAILED$/gm], // Gradle
  [/^[ \t]*(?!test )(\S.*) \.\.\. FAILED \(.*\)$/gm, 1], // Deno
  [/^ {2}Failed (\S.*) \[[^\]]*s\]$/gm], // .NET
  [/^\d+\) ([\w\\]+::\w+.*)$/gm], // PHPUnit
  [/^([A-Z][\w:]*#test_.*?)(?: \[.*\])?:$/gm], // Minitest
  [/^rspec \S+ # (.+)$/gm], // RSpec
  [/^\t *\d+ - (\S+) \((?!Disabled|Skipped)[\w ]+\)/gm], // CTest
  [/^Test Case '(.+)' failed /gm], // XCTest
  [/^✘ Test (?!run with)(.+) failed after /gm], // Swift Testing
];

export const anyLine = (...patterns: RegExp[]) =>
  new RegExp(patterns.map(({ source }) => source).join('|'), 'm');

const SOME_RAN = anyLine(
  /^[#ℹ] (pass|fail) +[1-9]/,
  /\b[1-9]\d* (passed|failed|passing|failing|pass$|fail$)/,
  /^ok[ \t]+\S+[ \t]+(\(cached\)|[\d.]+s)(?!.*no tests to run)(\s|$)/,
  /Tests run: (?<run>[1-9]\d*), Failures: \d+, Errors: \d+, Skipped: (?!\k<run>\b)/,
  /^Ran [1-9]\d* tests? in/,
  /\b[1-9]\d* (tests?|examples?|runs?)(, \d+ assertions)?,( with)? \d+ failures?|^OK \([1-9]|\bPassed: +[1-9]/,
  /^\d+% tests passed/,
  /^> Task \S*:test( (UP-TO-DATE|FROM-CACHE|FAILED))?$/,
);

/** These come with a failing exit code. */
const NOTHING_TO_RUN = anyLine(
  /^[ \t]*([eE]rror: )?No (tests?|test files) found/,
  /^npm (error|ERR!) Missing script:/,
  /^make: \*\*\* No rule to make target '[\w-]+'\. +Stop/,
  /^(=+ )?no tests ran in |^no packages to test$|^NO TESTS RAN/,
  /^error: No test modules found|^No tests executed!/,
);

/** These count only where nothing in the output says that a test ran. */
const NONE_RAN = anyLine(
  /^[#ℹ] pass +0$/,
  /^(=+ )?(no tests ran|(\d+ (skipped|deselected|xfailed|warnings?),? )+)\s?in [\d.]+s/,
  /^[ \t]*Tests:? +(no tests|(\d+ (skipped|todo)[ ,|]*)+(\(|\d+ total))/,
  /^[ \t]*0 (passing|pass$)/,
  /^test result: ok\. 0 passed/,
  /\[no test(s to run| files)\]$|matched no packages$/,
  /^\[INFO\] (No tests to run|Tests are skipped|--- (maven-)?surefire\S*:test )/,
  /Tests run: \d+, Failures: 0, Errors: 0/,
  /^Ran 0 tests/,
  /^(0 (tests|examples|runs),|There are no tests to run|No tests were found!|No test is available in )/,
  /\bNo tasks were (run|executed)/,
  NOTHING_TO_RUN,
  /^> Task \S*:test (NO-SOURCE|SKIPPED)$/,
);

/** A runner's closing count. A suite may print others on its way, so only the last is its own. */
const SUMMARY = new RegExp(
  anyLine(
    /^[#ℹ] fail +\d+$/,
    /^ {2}\d+ (passing \(.*\)|failing)$/,
    /^[ \t]*Tests:? +\d+ (passed|failed).*/,
    /^(=+ )?\d+ (passed|failed).* in [\d.]+s/,
    /^test result: \w+\. \d+ passed; \d+ failed/,
  ),
  'gm',
);

const MISSING_TOOL = [
  /^(?:\S*sh|\S+\.sh): (?:(?:line )?\d+: )?(?:exec: )?(\S+): (?:command )?not found$/m,
  /^\S*env: [‘']?([\w.-]+)[’']?: No such file or directory$/m,
  /^make(?:\[\d+\])?: (\S+): (?:No such file or directory|Command not found)$/m,
  /^'(\S+)' is not recognized as an internal or external command/m,
  /^\S*python[\w.]*: No module named (\S+)$/m,
  /^error: (rustup) could not choose a version/m,
  /^(?:ERROR: |Error: |The )(JAVA_HOME) (?:environment variable )?is not (?:set|defined)/m,
];

const PASSED_FILE = /^(?:✔|ok \d+ -) (.+\.[cm]?[jt]s)(?: \([\d.]+ms\))?$/gm;
const MAX_NAMES = 1000;

/** Reads a check's output as it arrives, in whole lines, and keeps only what it says. */
export class Report {
  #failing = new Set<string>();
  #printed = new Map<string, number>();
  #someRan = false;
  #noneRan = false;
  #nothingToRun = false;
  #collected = false;
  missingTool: string | undefined;
  closedWithFailures = false;
  counts: Counts | null = null;
  /** Files that `node --test` lists as if each were one passing test. */
  readonly passedFiles = new Set<string>();

  add(lines: string) {
    for (const [pattern, timesPrinted = Infinity] of FAILING) {
      for (const [, text] of lines.matchAll(pattern)) {
        if (this.#failing.size > MAX_NAMES) break;
        const name = text!.trim().slice(0, 300);
        const count = (this.#printed.get(name) ?? 0) + 1;
        this.#printed.set(name, count);
        this.#failing.add(count > timesPrinted ? `${name} (${Math.ceil(count / timesPrinted)})` : name);
      }
    }
    this.counts = addCounts(this.counts, lines);
    this.#someRan ||= SOME_RAN.test(lines);
    this.#noneRan ||= NONE_RAN.test(lines);
    this.#nothingToRun ||= NOTHING_TO_RUN.test(lines);
    this.#collected ||= /^collected [1-9]\d* items?/m.test(lines);
    for (const [, file] of lines.matchAll(PASSED_FILE))
      if (this.passedFiles.size < MAX_NAMES) this.passedFiles.add(file!);
    const summary = lines.match(SUMMARY)?.at(-1);
    if (summary) this.closedWithFailures = /\b[1-9]\d* fail(ed|ing)|fail +[1-9]/.test(summary);
    this.missingTool ??= MISSING_TOOL.map((pattern) => pattern.exec(lines)?.[1]).find(Boolean);
  }

  /** null where the list is not known in full. */
  get failing(): string[] | null {
    return this.#failing.size > 0 && this.#failing.size <= MAX_NAMES ? [...this.#failing] : null;
  }

  get testsRan() {
    return this.#someRan || this.#failing.size > 0;
  }

  /** A failing code may come from another step of the same script. pytest's own for no tests is 5. */
  ranNoTests(code: number | null) {
    return this.#noneRan && !this.testsRan && (code === 0 || code === 5 || this.#nothingToRun);
  }

  /** pytest listed its tests and then ended without a summary, as when the code under test exits. */
  get endedEarly() {
    return this.#collected && !this.#noneRan && !this.testsRan;
  }
}
