// The portable edition's scripts. They have a module of their own, since they are large.

// eslint-disable-next-line @typescript-eslint/no-require-imports -- The build writes this file after tsc has run.
const scripts: Record<'portable' | 'core' | 'uninstall', string> = require('./scripts.json');

/** Installs or upgrades the portable edition. */
export const portable: string = scripts.portable;
/** The same with only the generators and the decoders. */
export const core: string = scripts.core;
/** Removes either. */
export const uninstall: string = scripts.uninstall;
