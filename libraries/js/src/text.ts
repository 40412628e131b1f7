// IDs as text. The rules and the causes in the errors are those of id_inspect() in SQL.

export const MAX_BIGINT: bigint = 2n ** 63n - 1n;
export const PREFIX: RegExp = /^[a-z]([a-z_]{0,61}[a-z])?$/;

const BASE62: string = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz';
const PREFIXED_DIGITS: number = 11;
/** White space, and the zero-width marks that editors and browsers put around text. */
const PADDING: RegExp = /[\s\u0085\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069]/;
const DECIMAL: RegExp = /^[+-]?[0-9]+$/;
/** The forms of a number that has passed through floating point, and so may name another row. */
const ROUNDED: [RegExp, string][] = [
  [/^[+-]?[0-9]+([.,][0-9]*[eE][+-]?|[eE][+])[0-9]+$/, 'It is in scientific notation, so digits were lost.'],
  [/^[+-]?[0-9]+[.]0$/, 'It is written as a floating-point number, so digits may have been lost.'],
  [/^[0-9]{1,3}([,.'_ \u00a0\u202f][0-9]{3})+$/, 'It has separators of thousands, so digits may have been lost.'],
];

export function toBase62(id: bigint): string {
  let digits: string = '';
  for (let rest: bigint = id; digits.length < PREFIXED_DIGITS; rest /= 62n) {
    digits = BASE62[Number(rest % 62n)] + digits;
  }
  return digits;
}

/** The key in the digits of a prefixed ID, or `null` if they are not those of any key. */
export function fromBase62(digits: string): bigint | null {
  if (digits.length !== PREFIXED_DIGITS || !/^[0-9A-Za-z]*$/.test(digits)) {
    return null;
  }
  let id: bigint = 0n;
  for (const digit of digits) {
    id = id * 62n + BigInt(BASE62.indexOf(digit));
  }
  return id <= MAX_BIGINT ? id : null;
}

export function trimmed(text: string): string {
  let [start, end]: [number, number] = [0, text.length];
  while (start < end && PADDING.test(text[start])) start++;
  while (start < end && PADDING.test(text[end - 1])) end--;
  return text.slice(start, end);
}

/** Takes the ID out of text such as Long("…"), ="…" or 123n. */
function unwrapped(text: string): string {
  const call: string = trimmed(text).replace(/^[0-9A-Za-z.]+[(](.*)[)]$/s, '$1');
  const bare: string = call.replace(/^(?:=?"(.*)"|`(.*)`|'(.*)'|'(.*))$/s, '$1$2$3$4');
  return bare.length <= 20 ? bare.replace(/^([+-]?[0-9]+)[nL]$/, '$1') : bare;
}

function malformed(text: string, cause: string): SyntaxError {
  return new SyntaxError(`invalid ID ${JSON.stringify(text.slice(0, 100))}. ${cause}`);
}

/** Throws unless `allowed`, which matches at the start, matches all of the text before `end`. */
function checkCharacters(text: string, allowed: RegExp, end: number = text.length): void {
  const matched: number = allowed.exec(text.slice(0, end))?.[0].length ?? 0;
  if (matched < end) {
    const [symbol]: string = text.slice(matched);
    const code: string = symbol.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
    const isInvisible: boolean = symbol !== ' ' && (PADDING.test(symbol) || /\p{Cc}/u.test(symbol));
    throw malformed(text, `Character "${isInvisible ? `<U+${code}>` : symbol}" at position ${matched + 1} is not allowed.`);
  }
}

function readPrefixed(text: string): bigint {
  const underscore: number = text.lastIndexOf('_');
  checkCharacters(text, /^[a-z][a-z_]*/, underscore);
  checkCharacters(text, /^.*(?=_$)|^.*/, underscore);
  if (!PREFIX.test(text.slice(0, underscore))) {
    throw malformed(text, `The prefix has ${underscore} characters, and 63 is the most.`);
  }
  checkCharacters(text, /^.*_[0-9A-Za-z]*/);
  const digits: string = text.slice(underscore + 1);
  const id: bigint | null = fromBase62(digits);
  if (id === null) {
    const wrongLength: string = `Expected ${PREFIXED_DIGITS} characters of base 62, found ${digits.length}.`;
    throw malformed(text, digits.length === PREFIXED_DIGITS ? 'It is too large for a bigint.' : wrongLength);
  }
  return id;
}

/** Reads decimal digits, with whatever a paste has left around them. */
export function readDecimal(pasted: string): bigint {
  const text: string = DECIMAL.test(pasted) ? pasted : unwrapped(pasted);
  if (DECIMAL.test(text)) {
    return BigInt(text);
  }
  const cause: string | undefined = ROUNDED.find(([form]) => form.test(text))?.[1];
  if (cause === undefined) {
    checkCharacters(text, /^[0-9]*/);
  }
  throw malformed(text, cause ?? 'It has no digits.');
}

/** The same, or a prefixed ID with any prefix. */
export function readAny(pasted: string): bigint {
  const text: string = pasted.includes('_') ? unwrapped(pasted) : '';
  return /^[A-Za-z]/.test(text) ? readPrefixed(text) : readDecimal(pasted);
}
