import { sql } from 'drizzle-orm';
import { bigint, pgTable, text } from 'drizzle-orm/pg-core';

export const photo = pgTable('photo', {
  id: bigint({ mode: 'bigint' }).primaryKey().default(sql`snowflake_next()`),
  caption: text().notNull(),
});

export const tag = pgTable('tag', {
  id: bigint({ mode: 'number' }).primaryKey().default(sql`snowflake_next_as('js53'::text)`),
  name: text().notNull(),
});
