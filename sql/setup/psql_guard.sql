-- Stops psql from running the script directly. The server skips lines that start with this command.
\echo Use "CREATE EXTENSION idgen" or "ALTER EXTENSION idgen UPDATE" to load this file. \quit
