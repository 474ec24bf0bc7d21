export interface JsonLimits {
  depth: number;
  values: number;
}

/** For a message from an agent, an editor or an MCP server. */
export const MESSAGE_JSON_LIMITS: JsonLimits = { depth: 256, values: 1_000_000 };

/**
 * The limit that a JSON text exceeds, in words, or null. It is found without parsing: a few megabytes
 * of brackets take gigabytes as objects, and overflow the stack of whatever walks them.
 */
export function exceededJsonLimit(text: string, limits: JsonLimits): string | null {
  let depth = 0;
  let values = 0;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = stringEnd(text, at);
    else if (character === ']' || character === '}') depth--;
    else if (character === '[' || character === '{' || character === ',') {
      if (character !== ',' && ++depth > limits.depth) return `more than ${limits.depth} levels of nesting`;
      if (++values > limits.values) return `more than ${limits.values.toLocaleString('en')} values`;
    }
  }
  return null;
}

function stringEnd(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end !== -1; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text[end - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return text.length;
}
