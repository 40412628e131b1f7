-- Keeps the latest 1,000 ranges of the counter whose sequence is $1.
DELETE FROM _idgen.ledger WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM _idgen.ledger
    WHERE seq = $1 AND first_id < (SELECT first_id FROM _idgen.ledger WHERE seq = $1
                                   ORDER BY first_id DESC OFFSET 999 LIMIT 1)
    FOR UPDATE SKIP LOCKED))
