// Japanese, Chinese, Thai and their like put no space between words, and Korean joins particles to them.
// The index holds each such character as a token, so a word is found as a phrase, wherever it stands.
import { keywords } from '../keywords.ts';

const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]`;
const CHARACTER = new RegExp(UNSPACED, 'gu');
const RUN = new RegExp(`${UNSPACED}+`, 'gu');
const MAX_WORDS = 200;
/** Splitting a text into words is slow, and a message may be megabytes long. */
const MAX_SPLIT_CHARACTERS = 4000;
const FILLER = new Set(
  `です ます ました ません する して した しま され から まで こと もの これ それ あれ この その あの どう どの なに なん
  ない ある いる よう たい って では には くだ さい ください について 何 私
  的 了 是 在 我 你 他 她 它 们 和 吗 呢 吧 有 不 这 那 个 一 请 把 要 用 什么 怎么 我们 一个 这个 如何 我的
  ที่ และ ของ ใน เป็น ได้ ให้ ไม่ มี การ จะ ว่า ครับ ค่ะ`.split(/\s+/),
);

/** A text as the index holds it. */
export const indexedText = (text: string) => text.normalize('NFKC').replace(CHARACTER, ' $& ');

function unspacedWords(text: string): string[] {
  const runs = text.match(RUN)?.join(' ').slice(0, MAX_SPLIT_CHARACTERS);
  if (!runs) return [];
  return [...new Intl.Segmenter('en', { granularity: 'word' }).segment(runs)]
    .map(({ segment }) => (/\p{sc=Hangul}/u.test(segment) ? segment.slice(0, 2) : segment))
    .filter((word) => !FILLER.has(word) && (word.length > 1 || /\p{sc=Han}/u.test(word)));
}

/** The FTS5 query for any word of `subject`; empty if it has none. */
export function searchQuery(subject: string): string {
  const text = subject.normalize('NFKC');
  return [keywords(text.replace(RUN, ' ')), [...new Set(unspacedWords(text))]]
    .flatMap((words) => words.slice(0, MAX_WORDS))
    .map((word) => `"${indexedText(word)}"`)
    .join(' OR ');
}
