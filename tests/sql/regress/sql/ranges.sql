\set SHOW_CONTEXT never

-- A counter can be made and used in one transaction.
BEGIN;
SELECT range_create('orders');
CREATE TABLE orders (id int DEFAULT range_next('orders'));
INSERT INTO orders SELECT FROM generate_series(1, 3) RETURNING id;
COMMIT;
DROP TABLE orders;

-- No rollback gives a range back, and a claim is made once.
BEGIN;
SELECT * FROM range_claim('orders', 10);
ROLLBACK;
SELECT (range_claim('orders', 10)).*;
SELECT * FROM range_claim('orders', 10000001);
SELECT * FROM range_claim('orders', 0);
SELECT first_id, last_id, holder LIKE session_user || '@% pg_regress/ranges' AS names_us FROM idgen_ranges ORDER BY 1;

SELECT range_advance('orders', 5);
SELECT range_next('orders');
SELECT range_advance('orders', 5000);
SELECT range_next('orders');
SELECT range_alter('orders', step => 10, max_claim => 20);
SELECT * FROM idgen_counters;
SELECT range_alter('orders', max_value => 100);
SELECT range_alter('orders', step => 21);

-- Each namespace has its own.
SET idgen.namespace = 'other';
SELECT range_next('orders');
SELECT range_create('orders', min_value => -2);
SELECT range_next('orders') FROM generate_series(1, 4);
SELECT range_drop('orders');
RESET idgen.namespace;

-- A counter's last value is issued, and then no more.
SELECT range_create('int', 2147483646, 2147483647), range_create('bigint', 9223372036854775806);
SELECT range_next('int'), range_next('bigint') FROM generate_series(1, 2);
SELECT range_next('int');
SELECT range_next('bigint');
SELECT range_advance('int', 2147483648);
SELECT range_alter('int', max_value => 2147483650);
SELECT * FROM range_claim('int', 100);

-- Data centres
SELECT range_create('east', datacenter => 1), range_create('west', 10, 99, datacenter => 127);
SELECT name, to_hex(min_value) AS min, to_hex(max_value) AS max, range_next(name) >> 56 AS block FROM idgen_counters WHERE datacenter > 0 ORDER BY 1;
SELECT range_alter('east', max_value => 1::bigint << 57);

SELECT range_create('orders');
SELECT range_create('');
SELECT range_create(NULL);
SELECT range_create(repeat('x', 128));
SELECT range_create('x', 5, 4);
SELECT range_create('x', step => 0);
SELECT range_create('x', step => NULL);
SELECT range_create('x', datacenter => 128);
SELECT range_drop('nope');
SELECT range_create($$'; DROP TABLE é --$$), range_next($$'; DROP TABLE é --$$);
BEGIN READ ONLY;
SELECT range_next('orders');
ROLLBACK;
BEGIN READ ONLY;
SELECT range_create('x');
ROLLBACK;

-- A counter that is made again starts again, and one that was rolled back is gone.
SELECT range_drop('orders'), range_create('orders');
SELECT range_next('orders');
BEGIN;
SELECT range_create('gone'), range_next('gone');
ROLLBACK;
SELECT range_next('gone');

-- The ledger does not grow without bound.
SELECT count(*) FROM generate_series(1, 1100) AS n, range_claim('orders', 1 + 0 * n);
SELECT count(*), max(last_id) FROM idgen_ranges WHERE name = 'orders';

-- Leases need a coordinator other than the default.
SET idgen.lease = on;
SELECT snowflake_next();
SET idgen.coordinator = 'missing';
SELECT snowflake_next();
SELECT range_create('x');
RESET ALL;
SELECT shard_revoke(1);

SELECT count(range_drop(name)) FROM idgen_counters;
