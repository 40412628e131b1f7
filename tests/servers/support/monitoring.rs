//! What monitoring is asked, and objects for it to look at.

/// Every function and view of monitoring.
pub const MONITORING: &str =
    "SELECT idgen_health(); SELECT * FROM idgen_check(); TABLE idgen_status;
                          TABLE idgen_counters; TABLE idgen_ranges; TABLE idgen_leases";

/// Something of each kind that a finding looks at, in the schema `@`.
pub const OBJECTS: &str = r#"
    CREATE SCHEMA @; CREATE DOMAIN @.narrow AS int; CREATE DOMAIN @.short AS varchar(5);
    CREATE TYPE @.mood AS ENUM ('a'); CREATE COLLATION @.order FROM "POSIX";
    CREATE SEQUENCE @.s; CREATE SEQUENCE @.unregistered;
    SELECT snowflake_register('@.s', 'js53'), range_create('@'), range_next('@');
    CREATE FUNCTION @.nanoid() RETURNS text RETURN '';
    CREATE TABLE @.t (
        id bigint PRIMARY KEY DEFAULT snowflake_nextval('@.s'), a @.narrow DEFAULT snowflake_next(),
        b @.short UNIQUE DEFAULT nanoid(), c text COLLATE @.order DEFAULT ulid(),
        d text DEFAULT nanoid(8, 'a'::@.mood::text || 'bc'), e int DEFAULT range_next('@'),
        f bigint DEFAULT snowflake_nextval('@.unregistered'), g bigint DEFAULT snowflake_next_as('js53'));
    CREATE TABLE @.p (id bigint PRIMARY KEY DEFAULT snowflake_next()) PARTITION BY RANGE (id);
    CREATE TABLE @.p1 PARTITION OF @.p DEFAULT"#;
