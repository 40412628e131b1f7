CREATE SEQUENCE _idgen.horizon AS bigint MINVALUE 0;
