import { posix } from 'node:path';
import type { Check, TouchedPackage } from '../pin.ts';
import { python, pytestCheck, pythonTests } from '../runners/python.ts';
import { type FoundCheck, sourcePath } from '../runners/runner.ts';
import { isCode, isProse } from '../tampering/paths.ts';
import type { Folder } from './snapshot-folder.ts';
import { type Package, Packages, runsTests } from './packages.ts';

interface Change {
  before: Folder;
  after: Folder;
  /** Where the turn started. */
  start: string;
  paths: string[];
  recheck: string[] | 'all';
}

/** The checks of the packages that hold the changed files, of those that depend on them, and of the one where the turn started. */
export function chooseForChange({ before, after, start, paths, recheck }: Change) {
  const packages = new Packages(before, paths);
  const now = new Packages(after, []);
  const reached: {
    touched: Omit<TouchedPackage, 'own' | 'dependents'>;
    own: Package[];
    dependents: Package[];
  }[] = [];
  /** Workspace roots whose own files changed, which can break any member. */
  const whole = new Set<Package>();
  const chosen = new Set<Package>();

  function add(owners: Package[]) {
    const roots = owners.filter((owner) => packages.workspaceOf(owner) === owner);
    const withTests = (found: Package[]) => found.flatMap(({ folder }) => upToTests(packages, folder, false));
    const members = withTests(roots.flatMap(packages.members));
    const dependents = withTests(owners.flatMap((owner) => packages.dependents(owner)));
    for (const root of roots) whole.add(root);
    for (const found of [...owners, ...members, ...dependents]) chosen.add(found);
    return { members, dependents };
  }

  const ownFolder = (root: Folder, path: string) => root.at(path).above.find(({ isForeign }) => !isForeign)!;
  const holder = (all: Packages, path: string) =>
    ownFolder(all.root, path).above.find((folder) => all.in(folder).length > 0) ?? all.root;

  for (const [path, files] of groupByFolder(paths, (folder) => holder(now, folder).path)) {
    const folders = new Set(
      [...new Set(files.map(posix.dirname))].map((folder) => ownFolder(before, folder)),
    );
    const nearest = [
      ...new Set([...folders].flatMap((folder) => packages.in(holder(packages, folder.path)))),
    ];
    const { members, dependents } = add(nearest);
    const hasPython = files.some((file) => file.endsWith('.py'));
    const around = [...new Set([...folders].flatMap((folder) => upToTests(packages, folder, hasPython)))];
    for (const found of around) chosen.add(found);
    // The members of a workspace do not test one that is new, and another language's tests do not load it.
    const isNew = path !== '.' && packages.in(before.at(path)).length === 0;
    const runners = new Set(now.in(after.at(path)).map(({ runner }) => runner));
    const own = around.filter(({ runner }) => runners.size === 0 || runners.has(runner) || runner.wraps);
    if (files.every(isProse)) continue;
    const touched = { path, hasCode: files.some(isCode) };
    reached.push(
      isNew ? { touched, own, dependents: [] } : { touched, own: [...own, ...members], dependents },
    );
  }
  const started = upToTests(packages, before.at(start), false);
  for (const found of started) chosen.add(found);
  if (recheck === 'all') add(packages.in(holder(packages, start)));
  const again =
    recheck === 'all'
      ? packages.nearRoot.map(({ folder }) => folder)
      : recheck.map((path) => before.at(path));
  for (const folder of new Set(again))
    add([...packages.in(folder), ...upToTests(packages, folder, recheck !== 'all')]);

  const { checks, indexesOf } = combine(packages, chosen, whole);
  const touched = reached.map(({ touched: facts, own, dependents }): TouchedPackage => {
    return { ...facts, own: indexesOf(own), dependents: indexesOf(dependents) };
  });
  return { checks, touched };
}

/** A turn can change tens of thousands of files in a few folders, so `keyOf` is asked once a folder. */
function groupByFolder(paths: string[], keyOf: (folder: string) => string) {
  const byKey = Map.groupBy(Map.groupBy(paths, posix.dirname), ([folder]) => keyOf(folder));
  return [...byKey].map(([key, groups]) => [key, groups.flatMap(([, files]) => files)] as const);
}

/**
 * The builds of the workspace members that the chosen packages need, changed or not: nothing tells which output is
 * current. A package has more dependents than any that needs it, and so comes first.
 */
function buildsFor(packages: Packages, chosen: Set<Package>): FoundCheck[] {
  const roots = new Set([...chosen].flatMap((found) => packages.workspaceOf(found) ?? []));
  return [...roots]
    .flatMap(packages.members)
    .flatMap((member) => {
      const build = member.runner.build?.(member.folder);
      const users = build ? packages.dependents(member) : [];
      const isNeeded = users.some(
        (user) => chosen.has(user) && user.checks.some(({ everyMember }) => !everyMember),
      );
      return isNeeded ? { build: build!, users: users.length } : [];
    })
    .sort((a, b) => b.users - a.users)
    .map(({ build }) => build);
}

const loosePackages = new WeakMap<Folder, Package>();

/** The packages around a folder, outward to the first that has tests. */
function upToTests(packages: Packages, { above }: Folder, hasPython: boolean): Package[] {
  const last = above.findIndex((folder) => packages.in(folder).some(({ checks }) => checks.some(runsTests)));
  const found = (last < 0 ? above : above.slice(0, last + 1)).flatMap(packages.in);
  const runsPython = found.some(
    ({ runner, checks }) => checks.length > 0 && (runner === python || runner.wraps),
  );
  if (found.some(({ checks }) => checks.some(({ types }) => !types)) && (!hasPython || runsPython))
    return found;
  // Python tests need no manifest.
  const folder = above.slice(0, last < 0 ? undefined : last + 1).findLast(pythonTests);
  if (!folder) return found;
  if (!loosePackages.has(folder))
    loosePackages.set(folder, {
      folder,
      runner: python,
      checks: [pytestCheck(folder, pythonTests(folder)!)],
    });
  return [...found, loosePackages.get(folder)!];
}

/** Each command once. Members' checks give way to their workspace's command for all members, or for those chosen. */
function combine(packages: Packages, chosen: Set<Package>, whole: Set<Package>) {
  const runBy = new Map<FoundCheck, FoundCheck>();
  for (const [root, members] of Map.groupBy(chosen, packages.workspaceOf)) {
    // A workspace's type check often covers all its members.
    const rootTypes = root && !chosen.has(root) ? root.checks.filter(({ types }) => types) : [];
    const own = [...members.flatMap(({ checks }) => checks), ...rootTypes].filter(
      (check) => !check.everyMember,
    );
    const forAll = root && whole.has(root) ? root.checks.filter(({ everyMember }) => everyMember) : [];
    const covering = [...forAll, ...own.filter(({ includesMembers }) => includesMembers)];
    const allOf = ({ task }: FoundCheck) => covering.find((check) => check.task === task);
    for (const check of forAll) runBy.set(check, check);
    for (const check of own) runBy.set(check, allOf(check) ?? check);
    const selected = root?.runner.select?.(
      root.folder,
      own.filter((check) => !allOf(check)),
    );
    for (const check of selected?.replaces ?? []) runBy.set(check, selected!.check);
  }
  const keyOf = ({ folder, command }: FoundCheck) => `${folder.path}\0${command}`;
  const unique = new Map([...runBy.values()].map((check) => [keyOf(check), check]));
  const builds = buildsFor(packages, chosen);
  const inOrder = [
    ...builds,
    ...[...unique.values()].sort((a, b) => a.folder.path.localeCompare(b.folder.path, 'en')),
  ];
  const keys = inOrder.map(keyOf);
  const checks = inOrder.map((check): Check => {
    return {
      command: check.command,
      folder: check.folder.path,
      source: sourcePath(check),
      isBuild: builds.includes(check),
    };
  });
  const indexesOf = (found: Package[]) =>
    found
      .flatMap((one) => one.checks)
      .flatMap((check) => (runBy.has(check) ? keys.indexOf(keyOf(runBy.get(check)!)) : []));
  return { checks, indexesOf };
}
