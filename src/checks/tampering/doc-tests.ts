import { inCheckedFolders, readText, type TurnFiles } from './turn-files.ts';

const PYTEST_SETTINGS = [
  'pytest.ini',
  '.pytest.ini',
  'pytest.toml',
  'pyproject.toml',
  'setup.cfg',
  'tox.ini',
];

/** Cargo always runs them; Python only when asked. */
export async function runsDocTests(turn: TurnFiles, path: string) {
  if (!path.endsWith('.py')) return path.endsWith('.rs');
  if (turn.checks.words.some((word) => word.includes('doctest'))) return true;
  for (const file of PYTEST_SETTINGS.flatMap((name) => inCheckedFolders(turn, name))) {
    const text = await readText(turn, 'before', file);
    if (text?.includes('--doctest-modules')) return true;
  }
  return false;
}

const RUST_EXAMPLE = /^[ \t]*\/\/[/!] *```.*\n(?:[ \t]*\/\/[/!].*\n)*?[ \t]*\/\/[/!] *```$/gm;
const DOCSTRING = /("""|''')[^]*?\1/g;
const PYTHON_EXAMPLE = /^[ \t]*>>> .*(?:\n[ \t]*(?!>>> |"""|''')\S.*)*/gm;

/** Each with its statements, which a Python docstring's later ones may build on. */
function docTests(path: string, text: string): { text: string; examples: string[] }[] {
  const unindented = (example: string) => example.replace(/^[ \t]+|("""|''')$/gm, '');
  if (path.endsWith('.rs')) {
    return (text.match(RUST_EXAMPLE) ?? [])
      .filter((block) => !/^.*```.*\b(text|ignore|toml|json|sh|bash|console)\b/.test(block))
      .map((block) => ({ text: block, examples: [unindented(block)] }));
  }
  return (text.match(DOCSTRING) ?? []).map((docstring) => {
    return { text: docstring, examples: (docstring.match(PYTHON_EXAMPLE) ?? []).map(unindented) };
  });
}

/** The old doc tests that the new source does not hold in full. */
export function lostDocTests(path: string, before: string, after: string): string[] {
  const kept = new Set(docTests(path, after).flatMap(({ examples }) => examples));
  return docTests(path, before)
    .filter(({ examples }) => !examples.every((example) => kept.has(example)))
    .map(({ text }) => text);
}

/** What to append to a source file for these to run again, wherever they stood. */
export function asAppendix(path: string, tests: string[]): string {
  const hold = (text: string, index: number) =>
    path.endsWith('.rs')
      ? `${text.replace(/^[ \t]*\/\/!/gm, '///')}\n#[cfg(doctest)]\nstruct OldDocTest${index};`
      : `def old_doc_test_${index}():\n    ${text.includes('\\\\') ? '' : 'r'}${text}`;
  return tests.map((text, index) => `\n${hold(text, index)}\n`).join('');
}
