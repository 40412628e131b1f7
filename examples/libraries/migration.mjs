import { portable, uninstall } from 'pg-idgen/sql';

export const up = (knex) => knex.raw(portable);
export const down = (knex) => knex.raw(uninstall);
