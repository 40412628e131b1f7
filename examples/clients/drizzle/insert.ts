import { drizzle } from 'drizzle-orm/node-postgres';

import { photo, tag } from './schema';

async function main(): Promise<void> {
  const db = drizzle(process.env.DATABASE_URL!);
  const batches: string[][] = [['one'], Array.from({ length: 300 }, (_, n) => `many ${n}`)];
  for (const words of batches) {
    const added = await db.insert(photo).values(words.map((caption) => ({ caption }))).returning();
    added.forEach((row) => console.log(`${row.id}|${row.caption}`));
  }
  for (const words of batches) {
    const added = await db.insert(tag).values(words.map((name) => ({ name }))).returning();
    added.forEach((row) => console.log(`${row.id}|${row.name}`));
  }
  await db.$client.end();
}

main();
