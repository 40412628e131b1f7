-- Writes entries of namespace $1, which $2 has as a JSON array.
INSERT INTO _idgen.leases
SELECT $1, shard_id, holder, token, run, state, picked,
       expires_ms, inherited_ms, settled_ms, watermark_ms
FROM json_populate_recordset(NULL::_idgen.leases, $2::json)
ON CONFLICT (namespace, shard_id) DO UPDATE
SET (holder, token, run, state, picked, expires_ms, inherited_ms, settled_ms, watermark_ms)
  = (excluded.holder, excluded.token, excluded.run, excluded.state, excluded.picked,
     excluded.expires_ms, excluded.inherited_ms, excluded.settled_ms, excluded.watermark_ms)
