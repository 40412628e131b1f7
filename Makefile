# PG is the major version of the private PostgreSQL that the demos, tests and benchmarks use.
# PG_CONFIG is the PostgreSQL of your own that install and package build for.
PG_CONFIG ?= pg_config
MAJOR = $(or $(PG),18)
SECONDS ?= 60

.PHONY: all help demo psql demo-shards install uninstall installcheck package archive sql portable test-portable test-citus
.PHONY: test test-sql test-cassert test-clients test-failover test-pgrx test-packages loom chaos fuzz bench lint

all: ## build for PG_CONFIG
	@scripts/build '$(PG_CONFIG)'

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## /make \1\t/p' Makefile | expand -t 20

demo: ## run the README's example in a throwaway server
	@pg_config=$$(scripts/prepare $(PG)) && scripts/demo "$$pg_config"

psql: ## the same, and stay at a prompt
	@pg_config=$$(scripts/prepare $(PG)) && scripts/demo "$$pg_config" --stay

demo-shards: ## run the eight-shard photo application
	@pg_config=$$(scripts/prepare $(PG)) && examples/shards/run "$$pg_config"

install: ## build for PG_CONFIG, and install there
	@DESTDIR='$(DESTDIR)' scripts/install '$(PG_CONFIG)'

uninstall: ## remove the files that install put there
	@DESTDIR='$(DESTDIR)' scripts/install '$(PG_CONFIG)' --remove

installcheck: ## run the SQL tests against your running server, as a superuser
	@scripts/installcheck '$(PG_CONFIG)'

sql: ## write the update script anew, after a change under sql/
	@scripts/join-sql update >sql/idgen--0.1.0--0.2.0.sql

portable: ## write the portable edition, in plain SQL, into dist/
	@mkdir -p dist
	@scripts/join-sql portable >dist/idgen-portable.sql
	@scripts/join-sql tle >dist/idgen-tle.sql
	@ls dist/idgen-portable.sql dist/idgen-tle.sql

package: ## build a .deb and a tarball for PG_CONFIG, into dist/
	@packaging/build '$(PG_CONFIG)'

archive: ## write the source of HEAD into dist/, as the zip file that PGXN takes
	@packaging/archive

test: ## run the tests; one of them upgrades from PostgreSQL 15 to 18
	@scripts/prepare 15 >/dev/null && scripts/prepare 18 >/dev/null
	@cargo test --locked --doc
	@scripts/test $(MAJOR) --no-fail-fast --test pure --test simulator --test sql --test servers

test-sql: ## run only the SQL-level tests
	@scripts/test $(MAJOR) --test sql

test-cassert: ## run the SQL-level and durability tests on a PostgreSQL built with assertions
	@scripts/test cassert --test sql -- --skip portable:: --skip editions:: --skip plan
	@scripts/test cassert --test servers -- durability:: sequences:: ranges:: --skip _15_

test-portable: ## test the portable edition alone, which also runs on PG=14
	@scripts/test-portable $(MAJOR)

test-pgrx: ## check that the commands of cargo pgrx work, and give what make install gives
	@scripts/test-pgrx $(MAJOR)

test-clients: ## test with real drivers, frameworks, PgBouncer, Prometheus and pg_partman
	@scripts/test-clients $(MAJOR)

test-citus: ## install into PG_CONFIG, which must have Citus, and test in clusters of it
	@scripts/test-citus '$(PG_CONFIG)'

test-failover: ## test switchovers and a failover under real Patroni and etcd, and print the gaps
	@scripts/test-failover $(MAJOR)

test-packages: ## test the tarball, pgxn install and the .deb, which goes onto this machine for a while
	@packaging/test

loom: ## model-check the lock-free paths
	@cargo test --locked --features loom --test loom

chaos: ## run real servers through seeded faults for SECONDS, from SEED
	@scripts/test $(MAJOR) --test chaos -- $(SECONDS) $(SEED)

fuzz: ## fuzz the parsers for SECONDS in all
	@fuzz/run $(SECONDS)

bench: ## measure; ONLY=word keeps the sections with that word in their names
	@scripts/bench $(MAJOR) $(ONLY)

lint: ## run rustfmt, clippy and shellcheck
	@scripts/lint
