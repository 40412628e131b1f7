-- Records the base backup that this server has started from, if any. src/provenance.rs says why.
SELECT @helpers@._idgen_note_installation();
