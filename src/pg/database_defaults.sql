-- Returns the defaults of database $1 that have the prefix of setting $2, if $2 is among them. $2
-- comes last, so that it is not applied if another is invalid.
WITH defaults AS (
    SELECT lower(split_part(setting, '=', 1)) AS name,
           substr(setting, strpos(setting, '=') + 1) AS value,
           xmin::text::bigint AS made_in
    FROM pg_db_role_setting, unnest(setconfig) AS setting
    WHERE setdatabase = $1 AND setrole = 0)
SELECT * FROM defaults
WHERE split_part(name, '.', 1) = split_part($2, '.', 1) AND $2 IN (SELECT name FROM defaults)
ORDER BY name = $2
