# The driver reads PGHOST, PGUSER and the like.
development:
  adapter: postgresql
  database: photos
test:
  adapter: postgresql
  database: photos_test
