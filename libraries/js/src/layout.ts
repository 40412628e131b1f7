// Layouts as the extension reads them: a preset, a list of fields, or a preset and the fields to change.

import { parseEpochMs } from './epoch';

export interface Field {
  bits: number;
  shift: number;
}

export interface Layout {
  epochMs: number;
  unitMs: number;
  timeShift: number;
  maxId: bigint;
  shard: Field;
  node: Field;
  sequence: Field;
}

type LowField = 'shard' | 'node' | 'sequence';
type Name = 'epoch' | 'unit' | 'time' | LowField;

/** A layout's numbers, and the order of the fields below the time, from high to low. */
interface Spec {
  values: Partial<Record<Name, number>>;
  order: LowField[];
}

const PRESETS: Map<string, string> = new Map([
  ['idgen', 'epoch=1735689600000, time=41, shard=13, sequence=10'],
  ['routed', 'epoch=1735689600000, time=41, shard=13, node=5, sequence=5'],
  ['instagram', 'epoch=1314220021721, time=41, shard=13, sequence=10'],
  ['twitter', 'epoch=1288834974657, time=41, shard=10, sequence=12'],
  ['discord', 'epoch=1420070400000, time=42, shard=10, sequence=12'],
  ['pgedge', 'epoch=1672531200000, time=41, shard=10, sequence=12'],
  ['sonyflake', 'epoch=1735689600000, unit=10ms, time=39, sequence=8, shard=16'],
  ['sonyflake_v1', 'epoch=1409529600000, unit=10ms, time=39, sequence=8, shard=16'],
  ['sonyflake_v2', 'epoch=1735689600000, unit=10ms, time=39, sequence=8, shard=16'],
  ['mastodon', 'epoch=0, time=48, shard=0, sequence=16'],
  ['js53', 'epoch=1735689600000, time=40, shard=5, sequence=8'],
]);

/** Where PostgreSQL's times end. */
const LATEST_END_MS: bigint = 9_200_000_000_000_000n;

function numberWithin(text: string, low: number, high: number): number | undefined {
  if (!/^[+]?[0-9]+$/.test(text) || Number(text) < low || Number(text) > high) {
    return undefined;
  }
  return Number(text);
}

function parseUnitMs(text: string): number | undefined {
  if (text.endsWith('ms')) {
    return numberWithin(text.slice(0, -2), 1, 1000);
  }
  return text.endsWith('s') && numberWithin(text.slice(0, -1), 1, 1) ? 1000 : undefined;
}

/** A field's value, if it is valid, and the rule for it. */
function parseValue(name: string, text: string): [number | undefined, string] {
  switch (name) {
    case 'epoch':
      return [parseEpochMs(text), 'an ISO 8601 time or Unix time, in whole milliseconds, in the years 1 to 9998'];
    case 'unit':
      return [parseUnitMs(text), '1ms to 1s'];
    case 'time':
      return [numberWithin(text, 1, 63), '1 to 63 bits'];
    case 'shard':
    case 'node':
    case 'sequence':
      return [numberWithin(text, 0, 31), '0 to 31 bits'];
    default:
      throw new SyntaxError(`unknown field "${name}" in a layout`);
  }
}

function parseSpec(text: string): Spec {
  const parts: string[] = text.replace(/\s/g, '').toLowerCase().split(',');
  let spec: Spec = { values: {}, order: ['shard', 'node', 'sequence'] };
  if (!parts[0].includes('=')) {
    const preset: string | undefined = PRESETS.get(parts[0]);
    if (preset === undefined) {
      throw new SyntaxError(`unknown layout "${text}"; the presets are ${[...PRESETS.keys()].join(', ')}`);
    }
    spec = parseSpec(preset);
    parts.shift();
  }

  const written: string[] = [];
  for (const part of parts) {
    const [name, ...rest]: string[] = part.split('=');
    const [value, rule]: [number | undefined, string] = parseValue(name, rest.join('='));
    if (written.includes(name)) {
      throw new SyntaxError(`invalid layout "${text}": field "${name}" is given twice`);
    }
    if (value === undefined) {
      throw new SyntaxError(`invalid layout "${text}": field "${name}" must be ${rule}`);
    }
    spec.values[name as Name] = value;
    written.push(name);
  }

  const epoch: number = spec.values.epoch ?? 0;
  if (/(^|,)epoch=[+]?[0-9]+(,|$)/.test(parts.join()) && epoch > 0 && epoch < 1e11) {
    throw new SyntaxError(`epoch=${epoch} is read as Unix milliseconds; write the epoch as a date, such as 2020-01-01`);
  }
  if (written.includes('shard') && !written.some((name) => ['time', 'node', 'sequence'].includes(name))) {
    throw new SyntaxError("shard in a layout is a width in bits, not a shard's number; leave it out, or give sequence too");
  }

  // The fields that were written share out their places, in the order in which they were.
  const moved: LowField[] = written.filter((name): name is LowField => spec.order.includes(name as LowField));
  let next: number = 0;
  const order: LowField[] = spec.order.map((name) => (moved.includes(name) ? moved[next++] : name));
  return { values: spec.values, order };
}

function toLayout(text: string): Layout {
  if (typeof text !== 'string') {
    throw new TypeError(`a layout is a string, not ${String(text)}`);
  }
  const { values, order }: Spec = parseSpec(text);
  const { epoch, unit = 1, time, shard, node = 0, sequence }: Spec['values'] = values;
  if (epoch === undefined || time === undefined || shard === undefined || sequence === undefined) {
    throw new SyntaxError(`invalid layout "${text}": it needs epoch, time, shard and sequence`);
  }
  const fields: Record<LowField, Field> = {
    shard: { bits: shard, shift: 0 },
    node: { bits: node, shift: 0 },
    sequence: { bits: sequence, shift: 0 },
  };
  let timeShift: number = 0;
  for (const name of order.reverse()) {
    fields[name].shift = timeShift;
    timeShift += fields[name].bits;
  }
  if (time + timeShift > 64) {
    throw new SyntaxError(`invalid layout "${text}": it has ${time + timeShift} bits, and 64 is the most`);
  }
  // No ID is negative, so a 64-bit layout ends where the sign bit would be set.
  const maxId: bigint = 2n ** BigInt(Math.min(time + timeShift, 63)) - 1n;
  if (BigInt(epoch) + ((maxId >> BigInt(timeShift)) + 1n) * BigInt(unit) > LATEST_END_MS) {
    throw new SyntaxError(`invalid layout "${text}": its time reaches past the end of timestamptz`);
  }
  return { epochMs: epoch, unitMs: unit, timeShift, maxId, ...fields };
}

/** The layouts that were parsed lately. A program seldom uses many, and parsing takes longer than decoding. */
const parsed: Map<string, Layout> = new Map();
const MOST_PARSED: number = 128;

export function parseLayout(text: string): Layout {
  let layout: Layout | undefined = parsed.get(text);
  if (layout === undefined) {
    layout = toLayout(text);
    if (parsed.size === MOST_PARSED) {
      parsed.clear();
    }
    parsed.set(text, layout);
  }
  return layout;
}
