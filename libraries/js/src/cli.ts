#!/usr/bin/env node
import { type Decoded, decode } from './index';
import { core, portable, uninstall } from './sql';

const USAGE: string = 'usage: pg-idgen sql [--core | --uninstall]\n       pg-idgen decode ID [LAYOUT]\n';
const TEXTS: Map<string, string> = new Map([
  ['sql', portable],
  ['sql --core', core],
  ['sql --uninstall', uninstall],
  ['--help', USAGE],
  ['-h', USAGE],
  ['decode --help', USAGE],
]);

function describe({ createdAt, shardId, node, sequence }: Decoded): string {
  const nodeLine: string = node === null ? '' : `node: ${node}\n`;
  return `created_at: ${createdAt.toISOString()}\nshard_id: ${shardId}\n${nodeLine}sequence: ${sequence}\n`;
}

function main(words: string[]): number {
  const text: string | undefined = TEXTS.get(words.join(' '));
  if (text === undefined && (words[0] !== 'decode' || words.length < 2 || words.length > 3)) {
    process.stderr.write(USAGE);
    return 2;
  }
  try {
    process.stdout.write(text ?? describe(decode(words[1], words[2])));
    return 0;
  } catch (error) {
    console.error(`pg-idgen: ${(error as Error).message}`);
    return 1;
  }
}

// A reader such as `head` may close the pipe early.
process.stdout.on('error', (error: NodeJS.ErrnoException): void => {
  if (error.code !== 'EPIPE') throw error;
});
process.exitCode = main(process.argv.slice(2));
