import pg from 'pg';
import { decode, minId, parsePrefixedId, prefixedId } from 'pg-idgen';

const db = new pg.Pool();
const added = await db.query("INSERT INTO photo (caption) VALUES ('sunset') RETURNING id");
const text = prefixedId('photo', added.rows[0].id); // For a URL.

const id = parsePrefixedId('photo', text); // A bigint, or null for any other text.
const { shardId, createdAt } = decode(id); // The shard says which server to ask.

const lastHour = await db.query('SELECT id FROM photo WHERE id >= $1', [minId(new Date(Date.now() - 3600_000))]);
console.log(text, shardId, createdAt.toISOString(), lastHour.rowCount);
await db.end();
