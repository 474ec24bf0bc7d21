// Node's own modules take up to 6 ms each to load, and a short command uses few of those that its chunks name.
const REQUIRE = /^let (node_[\w$]+) = (require\("node:[\w/]+"\));$/gm;
// The bundler wraps a module that has a default import, which would read all its names at once.
const WRAPPING = /^(node_[\w$]+) = [\w$.]*__toESM\(\1, 1\);\n/gm;
const DEFAULT_EXPORT = /\b(node_[\w$]+)\.default\b/g;

/** A plugin for the bundler. It makes a CommonJS chunk load each of them at its first use. */
export const lazyBuiltins = {
  name: 'lazy-builtins',
  renderChunk: (code) =>
    code
      .replace(REQUIRE, 'let $1 = new Proxy({}, { get: (_, name) => ($1 = $2)[name] });')
      .replace(WRAPPING, '')
      .replace(DEFAULT_EXPORT, '$1'),
};
