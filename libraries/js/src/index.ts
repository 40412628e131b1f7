import { type Field, type Layout, parseLayout } from './layout';
import { fromBase62, MAX_BIGINT, PREFIX, readAny, readDecimal, toBase62, trimmed } from './text';

/** A snowflake or another key. A `number` is refused above 2 ** 53, where it may have been rounded. */
export type Id = bigint | string | number;

export interface Decoded {
  createdAt: Date;
  shardId: number;
  /** `null` if the layout has no node. */
  node: number | null;
  sequence: number;
}

/** Every serial value and every js53 ID is below this. */
const LOWEST_UNNAMED_ID: bigint = 2n ** 53n;

function toBigint(id: Id, readText: (text: string) => bigint): bigint {
  if (typeof id === 'number' && !Number.isSafeInteger(id)) {
    throw new RangeError(`the number ${id} may have been rounded; pass the ID as a string or a bigint`);
  }
  if (typeof id !== 'bigint' && typeof id !== 'string' && typeof id !== 'number') {
    throw new TypeError(`an ID is a bigint or a string, not ${id === null ? 'null' : typeof id}`);
  }
  const value: bigint = typeof id === 'string' ? readText(id) : BigInt(id);
  if (value < 0n || value > MAX_BIGINT) {
    throw new RangeError(`an ID is between 0 and ${MAX_BIGINT}, not ${value}`);
  }
  return value;
}

function read(id: bigint, field: Field): number {
  return Number(BigInt.asUintN(field.bits, id >> BigInt(field.shift)));
}

/**
 * The fields of a snowflake, which may be a prefixed ID. An ID does not say which layout it has, so name any but
 * the default.
 */
export function decode(id: Id, layout?: string): Decoded {
  const fields: Layout = parseLayout(layout === undefined ? 'idgen' : layout);
  const value: bigint = toBigint(id, readAny);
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
  // A test runner's Date may come from another realm, where `instanceof` fails.
  if (Object.prototype.toString.call(date) !== '[object Date]' || Number.isNaN(date.getTime())) {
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
  if (typeof prefix !== 'string' || !PREFIX.test(prefix)) {
    throw new SyntaxError(
      `invalid prefix "${String(prefix)}": it is 1 to 63 of the letters a to z, with underscores only between them`,
    );
  }
}

/** A key as `prefixed_id` writes it, such as `usr_0cE1xvIfoZs`. */
export function prefixedId(prefix: string, id: Id): string {
  checkPrefix(prefix);
  return `${prefix}_${toBase62(toBigint(id, readDecimal))}`;
}

/** The key, or `null` for anything that `prefixedId` would not give with this prefix. It skips spaces around it. */
export function parsePrefixedId(prefix: string, text: string): bigint | null {
  checkPrefix(prefix);
  // A request's parameter may be missing, or an array.
  if (typeof text !== 'string' || !trimmed(text).startsWith(`${prefix}_`)) {
    return null;
  }
  return fromBase62(trimmed(text).slice(prefix.length + 1));
}
