from datetime import datetime, timedelta, timezone

import psycopg
from pg_idgen import decode, min_id, parse_prefixed_id, prefixed_id

with psycopg.connect() as db:
    added = db.execute("INSERT INTO photo (caption) VALUES ('sunset') RETURNING id").fetchall()
    text: str = prefixed_id("photo", added[0][0])

    key: int | None = parse_prefixed_id("photo", text)
    if key is None:
        raise LookupError(text)
    created_at, shard_id, node, sequence = decode(key)

    since: int = min_id(datetime.now(timezone.utc) - timedelta(hours=1))
    last_hour = db.execute("SELECT id FROM photo WHERE id >= %s", [since]).fetchall()
    print(text, shard_id, created_at.isoformat(), len(last_hour))
