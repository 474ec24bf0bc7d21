const FILLER = new Set(
  `a about all also an and any are as at be but by can could did do does for from had has have how i if in into is it
  its just let me my no not now of on or our please should so some than that the their them then there these they
  this to up us was we were what when where which who why will with would you your`.split(/\s+/),
);

/** The distinct words of a text that can tell one subject from another, in lower case. */
export function keywords(text: string): string[] {
  const words = new Set(text.toLowerCase().match(/[\p{L}\p{M}\p{N}]{2,}/gu));
  return [...words.difference(FILLER)];
}
