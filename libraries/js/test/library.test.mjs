import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';

import { decode, minId, parsePrefixedId, prefixedId } from 'pg-idgen';
import * as scripts from 'pg-idgen/sql';

const CALLS = {
  decode(id, layout) {
    const { createdAt, shardId, node, sequence } = decode(id, layout);
    if (/^[0-9]+$/.test(id)) assert.deepEqual(decode(BigInt(id), layout), decode(id, layout));
    return [createdAt.getTime(), shardId, node, sequence];
  },
  minId: (unixMs, layout) => minId(new Date(unixMs), layout).toString(),
  prefixedId,
  parsePrefixedId: (prefix, text) => parsePrefixedId(prefix, text)?.toString() ?? null,
};

test('it gives what the extension gives', () => {
  const lines = readFileSync('../vectors.jsonl', 'utf8').trimEnd().split('\n');
  assert.ok(lines.length > 200);
  for (const line of lines) {
    const vector = JSON.parse(line);
    const call = () => CALLS[vector.call](...vector.with);
    if (vector.fails) {
      assert.throws(call, (error) => error instanceof RangeError || error instanceof SyntaxError, line);
      assert.throws(call, (error) => error.message.includes(vector.cause ?? ''), line);
    } else {
      assert.deepEqual(call(), vector.gives, line);
    }
  }
});

test('a number is taken only while it is exact', () => {
  assert.deepEqual(decode(2 ** 53 - 1, 'js53'), decode('9007199254740991', 'js53'));
  for (const number of [2 ** 53, JSON.parse('396089939999989777'), 1.5, NaN]) {
    assert.throws(() => decode(number), /may have been rounded/);
    assert.throws(() => prefixedId('usr', number), /may have been rounded/);
  }
});

test('a small value has a time only in a layout that is named', () => {
  assert.throws(() => decode(2n ** 53n - 1n), /name its layout/);
  assert.equal(decode(2n ** 53n).createdAt.toISOString(), '2025-01-13T10:15:41.824Z');
  assert.equal(decode(42, 'idgen').sequence, 42);
});

test('what BigInt() would take for a number is refused', () => {
  for (const id of ['', ' ', '0x10', '1e3', true, null, undefined, [1]]) {
    assert.throws(() => decode(id), /ID/);
  }
  assert.throws(() => ['1'].map(decode), /a layout is a string/);
  assert.throws(() => prefixedId(1n, 'usr'), /invalid prefix/);
  assert.throws(() => minId(new Date('never')), /valid Date/);
  assert.throws(() => decode(2n ** 53n - 1n, 'epoch=0, time=53, shard=0, sequence=0'), /later than a Date/);
  assert.equal(parsePrefixedId('usr', undefined), null);
});

test('it carries and prints the current scripts', () => {
  for (const [name, options] of [['portable', []], ['core', ['--core']], ['uninstall', ['--uninstall']]]) {
    const script = readFileSync(`../../dist/idgen-${name}.sql`, 'utf8');
    assert.ok(scripts[name] === script, name);
    assert.ok(execFileSync('node', ['lib/cli.js', 'sql', ...options], { encoding: 'utf8' }) === script, name);
  }
  const { status, stdout } = spawnSync('node', ['lib/cli.js', 'sql', '--core', '--uninstall']);
  assert.deepEqual([status, stdout.length], [2, 0]);
});

test('a Date of another realm is a Date', () => {
  assert.equal(minId(runInNewContext('new Date(1782907200345)')), minId(new Date(1782907200345)));
});

test('a prefixed ID does not get a second prefix', () => {
  assert.throws(() => prefixedId('usr', 'photo_0TG5xVquwLp'), /position 1/);
});
