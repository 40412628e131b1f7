import { type Field, type Layout, parseLayout } from './layout';

/** A snowflake or another key. A `number` is refused above 2 ** 53, where it may have been rounded. */
export type Id = bigint | string | number;

export interface Decoded {
  createdAt: Date;
  shardId: number;
  /** `null` if the layout has no node. */
  node: number | null;
  sequence: number;
}

const MAX_BIGINT: bigint = 2n ** 63n - 1n;
/** Every serial value and every js53 ID is below this. */
const LOWEST_UNNAMED_ID: bigint = 2n ** 53n;
/** White space, and the zero-width marks that editors and browsers put around text. */
const PADDING: RegExp = /[\s\u0085\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069]/;
const BASE62: string = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz';
const PREFIXED_DIGITS: number = 11;

function toBigint(id: Id): bigint {
  if (typeof id === 'number' && !Number.isSafeInteger(id)) {
    throw new RangeError(`the number ${id} may have been rounded; pass the ID as a string or a bigint`);
  }
  if (typeof id === 'string' && !/^-?[0-9]+$/.test(id.trim())) {
    throw new SyntaxError(`${JSON.stringify(id)} is not an ID in decimal; read a prefixed one with parsePrefixedId`);
  }
  if (typeof id !== 'bigint' && typeof id !== 'string' && typeof id !== 'number') {
    throw new TypeError(`an ID is a bigint or a string, not ${id === null ? 'null' : typeof id}`);
  }
  const value: bigint = BigInt(id);
  if (value < 0n || value > MAX_BIGINT) {
    throw new RangeError(`an ID is between 0 and ${MAX_BIGINT}, not ${value}`);
  }
  return value;
}

function read(id: bigint, field: Field): number {
  return Number(BigInt.asUintN(field.bits, id >> BigInt(field.shift)));
}

/** The fields of a snowflake. An ID does not say which layout it has, so name any but the default. */
export function decode(id: Id, layout?: string): Decoded {
  const fields: Layout = parseLayout(layout === undefined ? 'idgen' : layout);
  const value: bigint = toBigint(id);
  if (layout === undefined && value < LOWEST_UNNAMED_ID) {
    throw new RangeError(`${value} is too small for a snowflake of the default layout; name its layout, such as js53`);
  }
  if (value > fields.maxId) {
    throw new RangeError(`snowflake ${value} is above the layout's highest ID, ${fields.maxId}`);
  }
  const units: bigint = value >> BigInt(fields.timeShift);
  const createdAt: Date = new Date(fields.epochMs + Number(units) * fields.unitMs);
  if (Number.isNaN(createdAt.getTime())) {
    throw new RangeError(`the time in snowflake ${value} is later than a Date can hold`);
  }
  return {
    createdAt,
    shardId: read(value, fields.shard),
    node: fields.node.bits > 0 ? read(value, fields.node) : null,
    sequence: read(value, fields.sequence),
  };
}

/** The lowest snowflake of the time unit that holds `date`, as `snowflake_min` gives it. */
export function minId(date: Date, layout: string = 'idgen'): bigint {
  const fields: Layout = parseLayout(layout);
  if (!(date instanceof Date) || Number.isNaN(date.getTime())) {
    throw new TypeError(`minId takes a valid Date, not ${String(date)}`);
  }
  const elapsedMs: number = date.getTime() - fields.epochMs;
  if (elapsedMs < 0) {
    return 0n;
  }
  const id: bigint = (BigInt(elapsedMs) / BigInt(fields.unitMs)) << BigInt(fields.timeShift);
  return id > fields.maxId ? fields.maxId : id;
}

function checkPrefix(prefix: string): void {
  if (typeof prefix !== 'string' || !/^[a-z]([a-z_]{0,61}[a-z])?$/.test(prefix)) {
    throw new SyntaxError(
      `invalid prefix "${String(prefix)}": it is 1 to 63 of the letters a to z, with underscores only between them`,
    );
  }
}

/** A key as `prefixed_id` writes it, such as `usr_0cE1xvIfoZs`. */
export function prefixedId(prefix: string, id: Id): string {
  checkPrefix(prefix);
  let rest: bigint = toBigint(id);
  let digits: string = '';
  while (digits.length < PREFIXED_DIGITS) {
    digits = BASE62[Number(rest % 62n)] + digits;
    rest /= 62n;
  }
  return `${prefix}_${digits}`;
}

function trimmed(text: string): string {
  let [start, end]: [number, number] = [0, text.length];
  while (start < end && PADDING.test(text[start])) start++;
  while (start < end && PADDING.test(text[end - 1])) end--;
  return text.slice(start, end);
}

/** The key, or `null` for anything that `prefixedId` would not give with this prefix. It skips spaces around it. */
export function parsePrefixedId(prefix: string, text: string): bigint | null {
  checkPrefix(prefix);
  // A request's parameter may be missing, or an array.
  if (typeof text !== 'string' || !trimmed(text).startsWith(`${prefix}_`)) {
    return null;
  }
  const digits: string = trimmed(text).slice(prefix.length + 1);
  if (digits.length !== PREFIXED_DIGITS || !/^[0-9A-Za-z]*$/.test(digits)) {
    return null;
  }
  let id: bigint = 0n;
  for (const digit of digits) {
    id = id * 62n + BigInt(BASE62.indexOf(digit));
  }
  return id <= MAX_BIGINT ? id : null;
}
