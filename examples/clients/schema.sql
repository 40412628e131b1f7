CREATE TABLE photo (
    id      bigint PRIMARY KEY DEFAULT snowflake_next(),
    caption text NOT NULL
);

CREATE SEQUENCE tag_id_seq;
SELECT snowflake_register('tag_id_seq', 'js53');
CREATE TABLE tag (
    id   bigint PRIMARY KEY DEFAULT snowflake_nextval('tag_id_seq'),
    name text NOT NULL
);
