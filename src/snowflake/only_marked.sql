-- The sequences that have no row, and whose bounds could be a mark. $1 is a mark's lowest MAXVALUE.
SELECT seqrelid FROM pg_sequence WHERE seqmin < 0 AND seqmax >= $1 AND seqmax < 9223372036854775807
EXCEPT
SELECT seq FROM _idgen.generators
