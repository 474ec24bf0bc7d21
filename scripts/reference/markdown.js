export const code = (text) => `\`${text}\``;

/** Text that was written for `--help` or a schema, with its flags and patterns set as code. */
export const prose = (text) =>
  text.replace(/`[^`]*`|(?<![\w-])(?:--[a-z][a-z-]*|\*\.\w+)/g, (found) =>
    found.startsWith('`') ? found : code(found),
  );

export const table = (headings, rows) =>
  [headings, headings.map(() => '---'), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`)
    .join('\n');

export const blocks = (...parts) => parts.flat().filter(Boolean).join('\n\n');
