// Times each function of the built library, against reading an ID's digits with BigInt.
import { performance } from 'node:perf_hooks';

import { decode, minId, parsePrefixedId, prefixedId } from './lib/index.js';

const CALLS = 100_000;
const ids = Array.from({ length: CALLS }, (_, n) => String(2n ** 58n + BigInt(n) * 1_000_003n));
const prefixed = ids.map((id) => prefixedId('user', id));
const now = new Date();

/** @param {(n: number) => unknown} call */
function nanoseconds(call) {
  const start = performance.now();
  for (let n = 0; n < CALLS; n++) call(n);
  return ((performance.now() - start) * 1e6) / CALLS;
}

for (const call of [
  (n) => decode(ids[n]),
  (n) => decode(ids[n], 'twitter, epoch=2020-01-01'),
  () => minId(now),
  (n) => prefixedId('user', ids[n]),
  (n) => parsePrefixedId('user', prefixed[n]),
]) {
  const rounds = Array.from({ length: 9 }, () => [nanoseconds(call), nanoseconds((n) => BigInt(ids[n]))]);
  const [own, yardstick] = rounds.sort((a, b) => a[0] / a[1] - b[0] / b[1])[4];
  const name = `${String(call).split('=> ')[1]} / BigInt(digits)`;
  console.log(`${name.padEnd(78)} ${own.toFixed(0)} / ${yardstick.toFixed(0)} ns = ${(own / yardstick).toFixed(1)}`);
}
