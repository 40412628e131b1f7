-- Ranges do not overlap, so the one that starts last ends last.
SELECT last_id FROM _idgen.ledger WHERE seq = $1 ORDER BY first_id DESC LIMIT 1
