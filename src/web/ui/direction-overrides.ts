/** Direction overrides become a symbol: they could make a command, a name or a line of code read as another. */
export const inWrittenOrder = (text: string) => text.replace(/[\u202a-\u202e\u2066-\u2069]/g, '\ufffd');

/** A byte that is not UTF-8 arrives as a lone surrogate. All of those look alike, so it is shown by its value. */
export const shownName = (name: string) =>
  inWrittenOrder(name).replace(
    /[\udc80-\udcff]/gu,
    (byte) => `\\x${(byte.charCodeAt(0) - 0xdc00).toString(16)}`,
  );
