CREATE TABLE photo (id bigint PRIMARY KEY DEFAULT snowflake_next_as('js53'), caption text NOT NULL);
CREATE TABLE comment (id bigint PRIMARY KEY DEFAULT snowflake_next_as('js53'), photo_id bigint NOT NULL REFERENCES photo);
CREATE TABLE tag (id bigint PRIMARY KEY DEFAULT snowflake_next_as('js53'), name text NOT NULL);
