-- Returns whether a new connection to this database, as any role, could be set to the foreign
-- server $1 and the namespace $2, and whether one could have idgen.lease on.
WITH chosen (name, value) AS (
    SELECT name, current_setting(name)
    FROM unnest(ARRAY['idgen.coordinator', 'idgen.namespace', 'idgen.lease']) AS name
    UNION ALL
    SELECT lower(split_part(item, '=', 1) COLLATE "C"), substr(item, strpos(item, '=') + 1)
    FROM pg_db_role_setting, unnest(setconfig) AS item
    WHERE setrole <> 0 AND starts_with(lower(item COLLATE "C"), 'idgen.')
      AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
)
SELECT bool_or(name = 'idgen.coordinator' AND value = $1)
           AND bool_or(name = 'idgen.namespace' AND value = $2) AS is_named,
       bool_or(name = 'idgen.lease' AND value ~* '^(on|t|y|1)') AS is_leasing
FROM chosen
