-- Writes entries of namespace $1, given as an array for each column.
INSERT INTO _idgen.leases (
    namespace, shard_id, holder, token, run, state, picked,
    expires_ms, inherited_ms, settled_ms, watermark_ms)
SELECT $1, * FROM unnest($2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
ON CONFLICT (namespace, shard_id) DO UPDATE
SET (holder, token, run, state, picked, expires_ms, inherited_ms, settled_ms, watermark_ms)
  = (excluded.holder, excluded.token, excluded.run, excluded.state, excluded.picked,
     excluded.expires_ms, excluded.inherited_ms, excluded.settled_ms, excluded.watermark_ms)
