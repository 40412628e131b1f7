// Prints a new photo with its comments as JSON, or deletes the comment whose ID is the argument.
import pg from 'pg';

const db = new pg.Pool();
if (process.argv[2] === undefined) {
  const [{ id }] = (await db.query("INSERT INTO photo (caption) VALUES ('harbour') RETURNING id")).rows;
  await db.query('INSERT INTO comment (photo_id) SELECT $1 FROM generate_series(1, 200)', [id]);
  const nested = 'SELECT photo_id AS id, json_agg(comment) AS comments FROM comment WHERE photo_id = $1 GROUP BY 1';
  console.log(JSON.stringify((await db.query(nested, [id])).rows[0]));
} else {
  await db.query('DELETE FROM comment WHERE id = $1', [process.argv[2]]);
}
await db.end();
