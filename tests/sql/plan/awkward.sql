-- A schema that both plans can move. With `key` set to bigint, it is what they should make of it.
SET ROLE owner;
CREATE SCHEMA shop;
CREATE SCHEMA "Odd ""One""";
SET search_path = shop, public;
GRANT USAGE ON SCHEMA shop TO app, reader;

CREATE TABLE customer (
    id :serial PRIMARY KEY WITH (fillfactor = 80),
    referrer :key REFERENCES customer ON DELETE SET NULL,
    name text NOT NULL,
    touched int NOT NULL DEFAULT 0,
    CONSTRAINT positive CHECK (id > 0),
    CONSTRAINT not_own_referrer CHECK (referrer <> id)
);
COMMENT ON COLUMN customer.id IS 'it''s the key; $idgen$ ends nothing';
COMMENT ON CONSTRAINT customer_pkey ON customer IS 'on the constraint';
COMMENT ON CONSTRAINT positive ON customer IS 'on the check';
COMMENT ON INDEX customer_pkey IS 'on the index';
ALTER TABLE customer ALTER id SET STATISTICS 500, ALTER referrer SET (n_distinct = -0.5);
ALTER TABLE customer CLUSTER ON customer_pkey;
GRANT SELECT (id, name), UPDATE (referrer) ON customer TO reader;
CREATE INDEX customer_odd ON customer ((id % 7), lower(name) DESC) INCLUDE (referrer)
    WHERE id > 3 AND name <> 'id';
ALTER INDEX customer_odd ALTER COLUMN 1 SET STATISTICS 50;
CREATE STATISTICS customer_stats ON id, referrer FROM customer;
ALTER STATISTICS customer_stats SET STATISTICS 20;

-- Its primary key is a reference, and is referred to in turn.
CREATE TABLE profile (customer_id :key PRIMARY KEY REFERENCES customer ON UPDATE CASCADE);
CREATE TABLE avatar (profile_id :key DEFAULT 1, size int NOT NULL DEFAULT 64);
ALTER TABLE avatar ADD CONSTRAINT never_checked FOREIGN KEY (profile_id) REFERENCES profile
    NOT VALID;

CREATE TABLE purchase (
    id :key GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    customer_id :key NOT NULL REFERENCES customer DEFERRABLE INITIALLY DEFERRED,
    seller_id :key REFERENCES customer,
    total int,
    UNIQUE (id, customer_id)
);
COMMENT ON CONSTRAINT purchase_seller_id_fkey ON purchase IS 'on the "foreign" key';
ALTER TABLE purchase REPLICA IDENTITY USING INDEX purchase_id_customer_id_key;
CREATE TABLE line (
    purchase_id :key, customer_id :key, place int, page int,
    PRIMARY KEY (purchase_id, place),
    FOREIGN KEY (purchase_id, customer_id) REFERENCES purchase (id, customer_id) MATCH FULL
        ON DELETE CASCADE
);

-- Partitions on two levels, one with its own column order, names and foreign key.
CREATE TABLE event (
    id :serial, day int NOT NULL,
    customer_id :key REFERENCES customer, purchase_id :key,
    PRIMARY KEY (id, day), CHECK (id <> 0)
) PARTITION BY RANGE (day);
CREATE INDEX event_by_customer ON event (customer_id);
CREATE TABLE event_old (purchase_id :key NOT NULL REFERENCES purchase, customer_id :key,
                        day int NOT NULL, id :key NOT NULL,
                        CONSTRAINT event_id_check CHECK (id <> 0));
CREATE INDEX a_name_of_its_own ON event_old (customer_id);
ALTER TABLE event ATTACH PARTITION event_old FOR VALUES FROM (0) TO (10);
ALTER TABLE event_old ALTER id SET DEFAULT nextval('event_id_seq');
CREATE TABLE event_new PARTITION OF event FOR VALUES FROM (10) TO (MAXVALUE)
    PARTITION BY HASH (day);
CREATE TABLE event_new_0 PARTITION OF event_new FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE event_new_1 PARTITION OF event_new FOR VALUES WITH (MODULUS 2, REMAINDER 1);
COMMENT ON CONSTRAINT event_customer_id_fkey ON event IS 'on the parent';
CREATE TABLE event_note (event_id :key, day int, FOREIGN KEY (event_id, day) REFERENCES event);

CREATE TABLE document (id :serial PRIMARY KEY, author :key REFERENCES customer, CHECK (id > -5));
CREATE TABLE letter (stamp int, PRIMARY KEY (id)) INHERITS (document);

CREATE TABLE "Odd ""One"""."It's 100% a very long name for a table, so long it gets cut off" (
    "Key %s, with a name that is nearly as long as a name can be" :serial PRIMARY KEY,
    "text" :key UNIQUE REFERENCES customer
);
CREATE INDEX typed_like_its_column ON
    "Odd ""One"""."It's 100% a very long name for a table, so long it gets cut off" (("text"::text));

-- A key that is wide already, with a reference that is not, and a sequence that nothing owns.
CREATE SEQUENCE tags AS :key;
CREATE TABLE tag (id bigint PRIMARY KEY DEFAULT nextval('tags'));
CREATE TABLE tagging (tag_id :key REFERENCES tag);

CREATE VIEW named WITH (security_barrier) AS
    SELECT id, name FROM customer WHERE name <> E'a\\b;' WITH LOCAL CHECK OPTION;
CREATE VIEW spending AS
    SELECT c.id, c.name, sum(total) AS total FROM customer c JOIN purchase p ON customer_id = c.id
    GROUP BY c.id;
CREATE VIEW top AS SELECT n.name, total FROM spending JOIN named n USING (id);
COMMENT ON VIEW top IS 'a view of views';
COMMENT ON COLUMN top.total IS 'its column';
ALTER VIEW named ALTER name SET DEFAULT 'nobody';
GRANT SELECT ON top TO reader WITH GRANT OPTION;
GRANT SELECT (name) ON named TO PUBLIC;
REVOKE DELETE ON spending FROM owner;
CREATE MATERIALIZED VIEW unfilled AS SELECT id FROM spending WITH NO DATA;
CREATE UNIQUE INDEX ON unfilled (id);
CREATE FUNCTION all_top() RETURNS SETOF top LANGUAGE sql AS 'SELECT * FROM shop.top';
REVOKE ALL ON FUNCTION all_top FROM PUBLIC;
CREATE FUNCTION purchases() RETURNS bigint LANGUAGE sql
    BEGIN ATOMIC SELECT count(id) FROM purchase; END;
COMMENT ON FUNCTION purchases IS 'a body that is parsed';
CREATE VIEW counted AS SELECT purchases();

CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER instead INSTEAD OF INSERT ON top FOR EACH ROW EXECUTE FUNCTION pass();
CREATE TRIGGER on_key BEFORE UPDATE OF id ON customer FOR EACH ROW EXECUTE FUNCTION pass();
ALTER TABLE customer DISABLE TRIGGER on_key;
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON purchase DEFERRABLE FOR EACH ROW
    WHEN (NEW.customer_id > 1) EXECUTE FUNCTION pass();
CREATE TRIGGER cloned AFTER INSERT ON event FOR EACH ROW WHEN (NEW.id > 1) EXECUTE FUNCTION pass();
COMMENT ON TRIGGER cloned ON event IS 'on the trigger';
CREATE RULE logged AS ON DELETE TO tagging DO ALSO (
    INSERT INTO avatar (size) SELECT 1 WHERE OLD.tag_id < 0; SELECT 1);

ALTER TABLE purchase ENABLE ROW LEVEL SECURITY;
CREATE POLICY everything ON purchase USING (true);
CREATE POLICY own ON purchase AS RESTRICTIVE FOR UPDATE TO reader, app
    USING (customer_id IN (SELECT id FROM named)) WITH CHECK (id > 0);
COMMENT ON POLICY own ON purchase IS 'on the policy';

GRANT SELECT, INSERT, UPDATE, DELETE ON customer, purchase, line, event TO app;
GRANT USAGE ON ALL SEQUENCES IN SCHEMA shop TO app;
-- A view that is made anew must not get this.
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO app;

INSERT INTO customer (name) SELECT 'c' || n FROM generate_series(1, 9000) AS n;
UPDATE customer SET referrer = id - 1 WHERE id % 3 = 0;
INSERT INTO profile SELECT generate_series(1, 50);
INSERT INTO avatar VALUES (1), (NULL), (50);
INSERT INTO purchase (customer_id, seller_id, total)
    SELECT n, nullif(n % 5, 0), n FROM generate_series(1, 300) AS n;
INSERT INTO line SELECT id, customer_id, n, n FROM purchase, generate_series(1, 2) AS n;
INSERT INTO event (day, customer_id, purchase_id) SELECT n % 20, n, n FROM generate_series(1, 99) n;
INSERT INTO event_note SELECT id, day FROM event;
INSERT INTO document (author) VALUES (1);
INSERT INTO letter (author, stamp) VALUES (2, 2);
INSERT INTO "Odd ""One"""."It's 100% a very long name for a table, so long it gets cut off" ("text")
    VALUES (7);
INSERT INTO tag DEFAULT VALUES;
INSERT INTO tagging VALUES (1);

-- Partitions that refer to partitions, under an identity.
CREATE TABLE batch (id :key GENERATED BY DEFAULT AS IDENTITY, day int, PRIMARY KEY (id, day))
    PARTITION BY LIST (day);
CREATE TABLE batch_1 PARTITION OF batch FOR VALUES IN (1);
CREATE TABLE batch_rest PARTITION OF batch DEFAULT;
CREATE TABLE item (batch_id :key NOT NULL, day int, FOREIGN KEY (batch_id, day) REFERENCES batch)
    PARTITION BY LIST (day);
CREATE TABLE item_1 PARTITION OF item FOR VALUES IN (1);
CREATE TABLE item_rest PARTITION OF item DEFAULT;
INSERT INTO batch (day) VALUES (1), (2);
INSERT INTO item TABLE batch;
