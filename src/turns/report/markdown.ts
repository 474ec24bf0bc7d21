import { shownVerdict } from '../../client/shown-verdict.ts';
import type { Receipt } from '../../contract/receipt.ts';
import type { Direction, UndoResult } from '../../contract/undo.ts';
import { oneLine, plainText } from '../../platform/terminal-text.ts';
import { clipEnd } from '../../platform/text/clip.ts';
import { duration, receiptSections, shortId, subjectOf, verdictSections, whoRan } from './receipt.ts';
import { counted, type Item, joined, lastLines, type Section, shortened } from './section.ts';
import { undoHeadline, undoSections } from './undo.ts';

// GitHub refuses a comment of more than 65,536 characters.
const MAX_LENGTH = 60_000;

const fenceFor = (text: string, least: number) =>
  '`'.repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), least));

/** A code block that nothing in `text` can end. */
export function codeBlock(text: string, language = 'text') {
  const plain = plainText(text).replace(/\n$/, '');
  const fence = fenceFor(plain, 3);
  return `${fence}${language}\n${plain}\n${fence}`;
}

function code(text: string) {
  const line = clipEnd(oneLine(text), 300);
  const fence = fenceFor(line, 1);
  const pad = /^[` ]|[` ]$/.test(line) ? ' ' : '';
  return fence + pad + line + pad + fence;
}

const WORD = /`([^`]+)`([.,;:]?)(?= |$)|[^ ]+/g;

/** Backslashes stop neither a mention nor a bare link, so any word that could be markup is set as code. */
const prose = (text: string) =>
  clipEnd(oneLine(text).trim(), 1000).replace(
    WORD,
    (word, quoted: string | undefined, stop: string, at: number) => {
      if (quoted) return code(quoted) + stop;
      const harmless = /^[\p{L}\p{N}.,;'"()%+·…-]+:?$/u.test(word) && !/www\.|gh-\d/i.test(word);
      const opensList = at === 0 && /^([+-]+|\d+[.)])$/.test(word);
      if (harmless && !opensList) return word;
      return word.endsWith(',') ? `${code(word.slice(0, -1))},` : code(word);
    },
  );

const itemLine = ({ mark, from, subject, note }: Item) =>
  `- ${[mark, from && `${code(from)} →`, subject && code(subject), note && prose(note)].filter(Boolean).join(' ')}`;

const sectionText = ({ label, summary, items = [], output }: Section, limit: number) =>
  [
    `**${label}:** ${prose(summary)}`.trimEnd(),
    shortened(items, limit).map(itemLine).join('\n'),
    output?.trim() && codeBlock(lastLines(output.slice(-limit * 100), limit).join('\n')),
  ]
    .filter(Boolean)
    .join('\n\n');

function document(title: string, sections: Section[], tail: string[] = []) {
  for (let limit = 50; ; limit = Math.floor(limit / 2)) {
    const text = `${[`### ${title}`, ...sections.map((section) => sectionText(section, limit)), ...tail].join('\n\n')}\n`;
    if (text.length <= MAX_LENGTH || limit === 1) return text;
  }
}

/** `conversation` adds the message and the answer, for a reader who has not seen them. */
export function receiptMarkdown(receipt: Receipt, { conversation = false } = {}) {
  const title = joined(
    `Chimera receipt ${code(shortId(receipt.turn_id))}`,
    whoRan(receipt),
    duration(receipt),
  );
  const said = (label: string, text: string) =>
    conversation && text.trim() ? [`**${label}:**`, codeBlock(clipEnd(text, 4000))] : [];
  return document(title, receiptSections(receipt), [
    ...said('Message', receipt.message),
    ...said('Answer', receipt.answer),
  ]);
}

/**
 * The body of a pull request. `receipts` are oldest first. `checkedOtherFiles`: the checks ran on files that also
 * have changes which are not sent.
 */
export function conversationMarkdown(
  receipts: Receipt[],
  { checkedOtherFiles }: { checkedOtherFiles: boolean },
) {
  const last = receipts.findLast(({ changes }) =>
    changes.some(({ by, ignored }) => by !== 'unknown' && !ignored),
  );
  const judged =
    receipts.slice(last ? receipts.indexOf(last) : 0).findLast(({ verdict }) => verdict.state !== 'none') ??
    last;
  // What earlier turns did to the tests is in the pull request too.
  const all = <Item>(pick: (verdict: Receipt['verdict']) => Item[] | undefined) => [
    ...new Map(
      receipts.flatMap(({ verdict }) => pick(verdict) ?? []).map((each) => [JSON.stringify(each), each]),
    ).values(),
  ];
  const [verdict, ...evidence] = judged
    ? verdictSections(
        {
          ...shownVerdict(judged),
          tampering: all((each) => each.tampering),
          tests_changed: all((each) => each.tests_changed),
          new_tests: all((each) => each.new_tests),
        },
        judged,
      )
    : [];
  if (checkedOtherFiles && judged?.verdict.command)
    verdict?.items?.push({
      note: 'The checks ran in a folder with further changes, which are not in this pull request.',
    });
  const turns = receipts.map((receipt) => ({
    subject: subjectOf(receipt, 200),
    note: joined(whoRan(receipt), receipt.verdict.state !== 'none' && receipt.verdict.state),
  }));
  const answer = last?.answer.trim();
  return document(
    joined('Chimera', counted(receipts.length, 'turn'), ...new Set(receipts.map(whoRan))),
    [{ label: 'Asked', summary: '', items: turns }, ...(verdict ? [verdict] : []), ...evidence],
    answer ? ["**The agent's last answer:**", codeBlock(clipEnd(answer, 4000))] : [],
  );
}

export const undoMarkdown = (result: UndoResult, direction: Direction, dryRun = false) =>
  document(undoHeadline(result, direction, dryRun), undoSections(result));
