const USUAL_LENGTH = 1500;
const MAX_LENGTH = 20_000;

/**
 * Cuts a long answer into passages that each read as Markdown alone, so that only those in sight are drawn.
 * A cut falls between paragraphs where it can. A code block that has to be cut is opened again after it.
 */
export function splitPassages(text: string): string[] {
  if (text.length <= USUAL_LENGTH) return [text];
  const passages: string[] = [];
  let passage = '';
  let fence: { line: string; mark: string } | undefined;
  for (const [line] of text.matchAll(new RegExp(`[^\\n]{1,${MAX_LENGTH}}\\n?|\\n`, 'gu'))) {
    const startsParagraph = !fence && passage.endsWith('\n\n') && /^\S/.test(line);
    if (passage.length >= (startsParagraph ? USUAL_LENGTH : MAX_LENGTH)) {
      passages.push(passage);
      passage = fence?.line ?? '';
    }
    passage += line;
    const mark = /^\s*(`{3,}(?!.*`)|~{3,})/.exec(line)?.[1];
    if (mark && !fence) fence = { line: line.slice(0, 80).trimEnd() + '\n', mark };
    else if (fence && mark === line.trim() && mark.startsWith(fence.mark)) fence = undefined;
  }
  return [...passages, passage];
}
