CREATE TABLE photo (
    id      bigint PRIMARY KEY DEFAULT snowflake_next(),
    caption text NOT NULL
);

CREATE TABLE tag (
    id   bigint PRIMARY KEY DEFAULT snowflake_next_as('js53'),
    name text NOT NULL
);
