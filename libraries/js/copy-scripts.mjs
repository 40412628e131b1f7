// Puts the portable scripts and the licence into the package. The scripts are JSON, so that a
// bundler takes them along.
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';

const scripts = {};
for (const name of ['portable', 'core', 'uninstall']) {
  scripts[name] = readFileSync(`../../dist/idgen-${name}.sql`, 'utf8');
}
writeFileSync('lib/scripts.json', JSON.stringify(scripts));
copyFileSync('../../LICENSE', 'lib/LICENSE');
