-- Returns the sequences that have no row in _idgen.generators, and whose bounds could be a mark. $1
-- is the lowest MAXVALUE of any mark.
SELECT seqrelid FROM pg_sequence WHERE seqmin < 0 AND seqmax >= $1 AND seqmax < 9223372036854775807
EXCEPT
SELECT seq FROM _idgen.generators
