-- Refuses every write to the shards from 192 on. For a later move from the same server, widen the
-- condition, and run this again.
--
-- CREATE TRIGGER waits for the transactions that have written to its table, so after this script no
-- row of those shards can change here. Other writes queue behind it, which the timeout bounds.
SET lock_timeout = '2s';
SET synchronous_commit = on;

CREATE OR REPLACE FUNCTION refuse_moved() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF OLD.shard >= 192 OR NEW.shard >= 192 OR TG_OP = 'TRUNCATE' THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'this shard has moved';
    END IF;
    RETURN coalesce(NEW, OLD);
END
$$;

SELECT format('CREATE OR REPLACE TRIGGER %I BEFORE %s ON %I FOR EACH %s EXECUTE FUNCTION refuse_moved()',
              name, events, relation, level)
FROM unnest('{account, photo}'::text[]) AS relation,
     (VALUES ('fence', 'INSERT OR UPDATE OR DELETE', 'ROW'),
             ('fence_truncate', 'TRUNCATE', 'STATEMENT')) AS triggers (name, events, level) \gexec
