// Prints a new photo with its comments as JSON, or deletes the comment whose ID is the argument.
import { eq } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/node-postgres';

import * as schema from './schema';

async function main(id: string | undefined): Promise<void> {
  const db = drizzle(process.env.DATABASE_URL!, { schema });
  if (id === undefined) {
    const [photo] = await db.insert(schema.photo).values({ caption: 'harbour' }).returning();
    await db.insert(schema.comment).values(Array(200).fill({ photoId: photo.id }));
    const where = eq(schema.photo.id, photo.id);
    console.log(JSON.stringify(await db.query.photo.findFirst({ where, with: { comments: true } })));
  } else {
    await db.delete(schema.comment).where(eq(schema.comment.id, Number(id)));
  }
  await db.$client.end();
}

main(process.argv[2]);
