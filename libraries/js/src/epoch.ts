// A layout's epoch. Date.parse would take local time for a time with no zone, and February 30.

const FIRST_MS: number = -62_135_596_800_000;
const END_MS: number = 253_370_764_800_000;

const DATE: string = '(?<year>[0-9]{4})-?(?<month>[0-9]{2})-?(?<day>[0-9]{2})';
const SECOND: string = '(?<second>[0-5][0-9]|60)(?:[.](?<fraction>[0-9]{1,3})0{0,6})?';
const TIME: string = `(?<hour>[01][0-9]|2[0-3])(?::?(?<minute>[0-5][0-9])(?::?${SECOND})?)?`;
const OFFSET: string = '(?<sign>[+-])(?<hours>[01][0-9]|2[0-5])(?::?(?<minutes>[0-5][0-9])(?::?(?<seconds>[0-5][0-9]))?)?';
const ISO: RegExp = new RegExp(`^${DATE}(?:t?${TIME}(?:z|${OFFSET})?)?(?:utc|gmt)?$`);

function parseIsoMs(text: string): number | undefined {
  const parts: Partial<Record<string, string>> | undefined = ISO.exec(text)?.groups;
  if (parts === undefined) {
    return undefined;
  }
  const part = (name: string): number => Number(parts[name] ?? 0);
  const date: Date = new Date(0);
  date.setUTCFullYear(part('year'), part('month') - 1, part('day'));
  if (date.getUTCMonth() !== part('month') - 1) {
    return undefined;
  }
  // A leap second counts as the second before it.
  const seconds: number = part('hour') * 3600 + part('minute') * 60 + Math.min(part('second'), 59);
  const offset: number = part('hours') * 3600 + part('minutes') * 60 + part('seconds');
  const ms: number = Number((parts.fraction ?? '').padEnd(3, '0'));
  return date.getTime() + (parts.sign === '-' ? seconds + offset : seconds - offset) * 1000 + ms;
}

/** `text` is in lower case, with no spaces. The result is in Unix milliseconds, if it is valid. */
export function parseEpochMs(text: string): number | undefined {
  const ms: number | undefined = /^[+-]?[0-9]+$/.test(text) ? Number(text) : parseIsoMs(text);
  return ms !== undefined && ms >= FIRST_MS && ms < END_MS ? ms : undefined;
}
