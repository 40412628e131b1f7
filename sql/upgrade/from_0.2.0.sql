-- Adds the sequence that 0.2.0 did not have.
CREATE SEQUENCE _idgen.horizon AS bigint MINVALUE 0;
