-- More for awkward.sql, which only the offline plan can move.
CREATE TABLE coupon (
    id :serial PRIMARY KEY DEFERRABLE,
    customer_id :key REFERENCES customer,
    EXCLUDE USING btree (customer_id WITH =) WHERE (id > 0),
    code text COLLATE "C" GENERATED ALWAYS AS ('c' || id::text) STORED NOT NULL UNIQUE,
    next_id :key GENERATED ALWAYS AS (id + 1) STORED,
    bucket int GENERATED ALWAYS AS (id % 16) STORED CHECK (bucket >= 0)
);
COMMENT ON COLUMN coupon.code IS 'generated';
GRANT SELECT (code) ON coupon TO reader;
CREATE VIEW codes AS SELECT code FROM coupon;
INSERT INTO coupon (customer_id) VALUES (1), (2);

CREATE MATERIALIZED VIEW filled WITH (fillfactor = 70) AS SELECT * FROM spending;
CREATE INDEX ON filled (name);
CREATE MATERIALIZED VIEW filled_again AS SELECT count(*) FROM filled;

-- Partitioned by the key itself, and by a reference.
CREATE TABLE reading (
    id :serial PRIMARY KEY, customer_id :key REFERENCES customer,
    value int DEFAULT 3 CHECK (value > 0)
) PARTITION BY RANGE (id);
CREATE TABLE reading_low PARTITION OF reading FOR VALUES FROM (1) TO (10);
CREATE TABLE reading_high PARTITION OF reading FOR VALUES FROM (10) TO (MAXVALUE)
    PARTITION BY HASH (id);
CREATE TABLE reading_0 PARTITION OF reading_high FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE reading_1 PARTITION OF reading_high FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE INDEX ON reading (value);
COMMENT ON TABLE reading IS 'made anew';
GRANT INSERT, SELECT (value) ON reading TO reader;
ALTER TABLE reading ENABLE ROW LEVEL SECURITY;
CREATE POLICY high ON reading USING (value > 1);
CREATE TRIGGER each_row BEFORE INSERT ON reading FOR EACH ROW EXECUTE FUNCTION pass();
CREATE VIEW reading_values AS SELECT value FROM reading;
CREATE TABLE alarm (reading_id :key REFERENCES reading) PARTITION BY LIST ((reading_id % 2));
CREATE TABLE alarm_even PARTITION OF alarm FOR VALUES IN (0);
CREATE TABLE alarm_rest PARTITION OF alarm DEFAULT;
INSERT INTO reading (customer_id) SELECT generate_series(1, 40);
INSERT INTO alarm SELECT id FROM reading;
