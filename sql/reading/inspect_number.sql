-- Lets id_inspect() take a number. An argument with no type still resolves to the form for text.
CREATE OR REPLACE FUNCTION @extschema@.id_inspect(id bigint, INOUT format text DEFAULT NULL,
    OUT created_at timestamptz, OUT shard_id int, OUT sequence int, OUT as_uuid uuid,
    OUT prefix text)
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN @extschema@.id_inspect(id::text, format);
