-- The application's tables, on any of the engines. `shard` is one of 256 logical shards. It is a
-- column as well as a part of the ID, since engines route, and publications filter, by plain columns.
CREATE TABLE account (
    shard int NOT NULL CHECK (shard = shard_id_of(id)),
    id    bigint NOT NULL,
    name  text NOT NULL,
    PRIMARY KEY (shard, id)
);

-- The foreign key keeps a photo on its owner's shard.
CREATE TABLE photo (
    shard    int NOT NULL CHECK (shard = shard_id_of(id)),
    id       bigint NOT NULL,
    owner_id bigint NOT NULL,
    caption  text NOT NULL,
    PRIMARY KEY (shard, id),
    FOREIGN KEY (shard, owner_id) REFERENCES account
);
CREATE INDEX ON photo (shard, owner_id);
