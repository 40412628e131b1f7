-- The table through which pg_dump reads our state, and a restore writes it. It is always empty;
-- dumps/native.sql says how it works.
CREATE TABLE _idgen.dump (kind text NOT NULL, item jsonb NOT NULL);
ALTER TABLE _idgen.dump REPLICA IDENTITY FULL;

-- Otherwise pg_dump would dump the control file's comment, which only a superuser can restore.
COMMENT ON EXTENSION idgen IS NULL;
