#!/usr/bin/env node
import { core, portable, uninstall } from './sql';

const USAGE: string = 'usage: pg-idgen sql [--core | --uninstall]';

switch (process.argv.slice(2).join(' ')) {
  case 'sql':
    process.stdout.write(portable);
    break;
  case 'sql --core':
    process.stdout.write(core);
    break;
  case 'sql --uninstall':
    process.stdout.write(uninstall);
    break;
  case '--help':
  case '-h':
    console.log(USAGE);
    break;
  default:
    console.error(USAGE);
    process.exitCode = 2;
}
