const { Pool } = require('pg');

async function main() {
  const pool = new Pool(); // Reads PGHOST, PGDATABASE and the like.

  const added = await pool.query('INSERT INTO photo (caption) VALUES ($1) RETURNING id', ['sunset']);
  const { id } = added.rows[0]; // A string, such as '396089939999989777'.

  const found = await pool.query(
    'SELECT timestamp_of($1::bigint) AS created, id, caption FROM photo WHERE id = $1::bigint',
    [id],
  );
  console.log(JSON.stringify(found.rows[0]));
  await pool.end();
}

main();
