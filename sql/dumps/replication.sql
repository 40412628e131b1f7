-- The trigger function that discards what logical replication writes to our tables.
--
-- A publication FOR ALL TABLES includes them, but the publisher's generators, counters and leases
-- must not apply to the subscriber. We recognize replication by its having no current query, unlike
-- a session that has only set session_replication_role, and by the write not coming from inside
-- another trigger.
CREATE OR REPLACE FUNCTION @helpers@._idgen_ignore_replicated() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_query() IS NULL AND pg_trigger_depth() = 1 THEN
        RETURN NULL;
    ELSIF TG_OP = 'DELETE' THEN
        RETURN OLD;
    END IF;
    RETURN NEW;
END
$$;
