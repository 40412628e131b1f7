-- Refuses every write to the shards from the psql variable `first` on, in each table that has a column
-- `shard`. For a later move from the same server, run it again with a lower number.
--
-- CREATE TRIGGER waits for the transactions that have written to its table, so after this script no
-- row of those shards can change here. Other writes queue behind it, which the timeout bounds. Run it
-- outside a transaction, until it has no error.
SET lock_timeout = '2s';
SET synchronous_commit = on;

CREATE OR REPLACE FUNCTION refuse_moved() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF greatest(OLD.shard, NEW.shard) >= TG_ARGV[0]::int OR TG_OP = 'TRUNCATE' THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'this shard has moved';
    END IF;
    RETURN coalesce(NEW, OLD);
END
$$;

-- A partition takes its parent's row triggers, but needs its own for TRUNCATE.
SELECT format('CREATE OR REPLACE TRIGGER %I BEFORE %s ON %s FOR EACH %s EXECUTE FUNCTION refuse_moved(%s)',
              name, events, oid::regclass, level, :first)
FROM pg_class JOIN pg_attribute ON attrelid = oid AND attname = 'shard',
     (VALUES ('fence', 'INSERT OR UPDATE OR DELETE', 'ROW'),
             ('fence_truncate', 'TRUNCATE', 'STATEMENT')) AS triggers (name, events, level)
WHERE relkind IN ('r', 'p') AND pg_table_is_visible(oid) AND (level = 'STATEMENT' OR NOT relispartition) \gexec
