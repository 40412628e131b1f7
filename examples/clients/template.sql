\connect template1
CREATE EXTENSION idgen;
