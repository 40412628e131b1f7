const { Pool } = require('pg');

async function main() {
  const pool = new Pool();

  const added = await pool.query('INSERT INTO tag (name) VALUES ($1) RETURNING id', ['beach']);
  const id = Number(added.rows[0].id); // Exact: a js53 ID is below 2 ** 53.

  const found = await pool.query("SELECT shard_id_of($1::bigint, 'js53') AS shard", [id]);
  console.log(JSON.stringify({ id, shard: found.rows[0].shard }));
  await pool.end();
}

main();
