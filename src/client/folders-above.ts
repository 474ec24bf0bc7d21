/** For a path with `/`, outermost first: `a` and `a/b` for `a/b/c`. */
export const foldersAbove = (path: string) =>
  Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index));
