import { relations, sql } from 'drizzle-orm';
import { bigint, pgTable, text } from 'drizzle-orm/pg-core';

export const photo = pgTable('photo', {
  id: bigint({ mode: 'number' }).primaryKey().default(sql`snowflake_next_as('js53'::text)`),
  caption: text().notNull(),
});

export const tag = pgTable('tag', {
  id: bigint({ mode: 'number' }).primaryKey().default(sql`snowflake_next_as('js53'::text)`),
  name: text().notNull(),
});

export const comment = pgTable('comment', {
  id: bigint({ mode: 'number' }).primaryKey().default(sql`snowflake_next_as('js53'::text)`),
  photoId: bigint('photo_id', { mode: 'number' }).notNull().references(() => photo.id),
});

export const photoRelations = relations(photo, ({ many }) => ({ comments: many(comment) }));
export const commentRelations = relations(comment, ({ one }) => ({
  photo: one(photo, { fields: [comment.photoId], references: [photo.id] }),
}));
