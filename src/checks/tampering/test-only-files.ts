const JAVASCRIPT = /\.[cm]?[jt]sx?$/;
const JAVASCRIPT_TEST = /^(await )?(test|it|describe|suite)(\.\w+)*\(\s*['"`[]|^assert(\.\w+)*\(/m;
export const JAVASCRIPT_EXPORT = /^export\s+(?!\{\s*\})|\bmodule\.exports\b|^exports\./m;
const PYTHON_TEST = /^(async )?def test_|^class (Test\w*|\w+\(.*TestCase\))/m;
const PYTHON_OTHER =
  /(?<!^@.*\n)^((async )?def (?!test_|_|set_?up|tear_?down)|class (?!Test|\w+\(.*TestCase\)))/im;

export const isScript = (path: string) => JAVASCRIPT.test(path) || path.endsWith('.py');

/** Whether a file, whatever its name, is made of tests and offers nothing to other code. */
export function holdsOnlyTests(path: string, text: string): boolean {
  if (JAVASCRIPT.test(path))
    return (
      JAVASCRIPT_TEST.test(text) &&
      /\b(assert|expect|should)\b|\bt\.\w+\(/.test(text) &&
      !JAVASCRIPT_EXPORT.test(text)
    );
  if (path.endsWith('.py'))
    return PYTHON_TEST.test(text) && /^\s+(self\.)?assert/m.test(text) && !PYTHON_OTHER.test(text);
  return false;
}
