// Importing a module of Node's runs every getter that it has, and so loads streams, diffs, Web Crypto and more
// that a short command never uses. Taking it from `getBuiltinModule` loads only what is named.
const IMPORT = /^import (?:(?:\* as )?([\w$]+)(?:, )?)?(?:\{ (.*) \})? from "(node:[\w/]+)";$/gm;

/** Functions whose module is slow to load, and is loaded at their first call. */
const DEFERRED = {
  'node:crypto': /^(createHash|hash|randomBytes|randomUUID)$/,
  'node:fs/promises': /^(?!constants$)/,
};

function declarations(_line, whole, named, id) {
  const module = `globalThis.process.getBuiltinModule("${id}")`;
  const bindings = (named?.split(', ') ?? []).map((specifier) => {
    const [name, local = name] = specifier.split(' as ');
    const value = DEFERRED[id]?.test(name)
      ? `((loaded) => (...args) => (loaded ??= ${module}.${name})(...args))()`
      : `${module}.${name}`;
    return `${local} = ${value}`;
  });
  return `const ${[...(whole ? [`${whole} = ${module}`] : []), ...bindings].join(', ')};`;
}

/** A plugin for the bundler. */
export const builtinImports = {
  name: 'builtin-imports',
  renderChunk: (code) => code.replace(IMPORT, declarations),
};
