# PG is the major version of the private PostgreSQL that the demos, tests and benchmarks use.
# PG_CONFIG is the PostgreSQL of your own that install and package build for.
PG_CONFIG ?= pg_config
MAJOR = $(or $(PG),18)
SECONDS ?= 60

.PHONY: all help demo psql demo-shards install uninstall installcheck package release libraries archive portable test-portable test-citus test-pgdog test-tle
.PHONY: build-arm64 test-arm64 test test-servers test-slow test-upgrades test-sql test-cassert test-clients test-failover test-pgrx test-packages loom chaos fuzz bench lint

all: ## build for PG_CONFIG
	@scripts/build '$(PG_CONFIG)'

help: ## list these targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /make \1\t/p' Makefile | expand -t 20

demo: ## run the README's example in a throwaway server
	@pg_config=$$(scripts/dev/prepare $(PG)) && scripts/dev/demo "$$pg_config"

psql: ## the same, and stay at a prompt
	@pg_config=$$(scripts/dev/prepare $(PG)) && scripts/dev/demo "$$pg_config" --stay

demo-shards: ## run a photo application on 256 logical shards, and move some under writes
	@pg_config=$$(scripts/dev/prepare $(PG)) && examples/shards/run "$$pg_config"

install: ## build for PG_CONFIG, and install there
	@DESTDIR='$(DESTDIR)' scripts/install '$(PG_CONFIG)'

uninstall: ## remove the files that install put there
	@DESTDIR='$(DESTDIR)' scripts/install '$(PG_CONFIG)' --remove

installcheck: ## run the SQL tests against your running server, as a superuser
	@scripts/installcheck '$(PG_CONFIG)'

portable: ## write the portable edition, in plain SQL, into dist/; run it after a change under sql/
	@mkdir -p dist
	@for script in portable core tle uninstall; do \
		scripts/join-sql $$script >dist/idgen-$$script.sql && echo dist/idgen-$$script.sql || exit; \
	done

package: ## build a .deb and a tarball for PG_CONFIG, into dist/
	@packaging/build '$(PG_CONFIG)'

release: ## set up PostgreSQL PG, and build its packages and its image for CloudNativePG into dist/
	@packaging/release $(MAJOR)

libraries: ## pack the libraries for JavaScript and Python into dist/
	@packaging/libraries dist

archive: ## write the source of HEAD into dist/, as the zip file that PGXN takes
	@packaging/archive

test: ## run the tests, but for the slow ones
	@scripts/dev/test-quick $(MAJOR) pure simulator sql servers
	@cargo test --locked --package idgen-core --doc

test-servers: ## run the part of make test that depends on PG
	@scripts/dev/test-quick $(MAJOR) sql servers

test-slow: ## run the tests that wait or fill shared memory, and those that upgrade PostgreSQL; SKIP=word leaves some out
	@for major in 15 18 19; do scripts/dev/prepare $$major >/dev/null || exit; done
	@scripts/dev/test $(MAJOR) --no-fail-fast --test sql --test servers -- slow:: --skip releases:: $(SKIP:%=--skip %)

test-upgrades: ## build each earlier release from git, and test that what it stored opens in this one
	@scripts/dev/test-upgrades $(MAJOR)

test-sql: ## run only the SQL-level tests, slow ones too
	@scripts/dev/test $(MAJOR) --test sql -- --skip releases::

test-cassert: ## run the SQL-level and durability tests on a PostgreSQL built with assertions
	@scripts/dev/test cassert --test sql -- --skip portable:: --skip editions:: --skip plan:: --skip releases:: --skip slow::
	@scripts/dev/test cassert --test servers -- durability:: sequences:: ranges:: standbys:: --skip slow::

build-arm64: ## cross-build for arm64
	@scripts/dev/test-arm64 --build-only

test-arm64: ## cross-build for arm64, and test under qemu-user
	@scripts/dev/test-arm64

test-portable: ## test the portable edition alone, which also runs on PG=14
	@scripts/dev/test-portable $(MAJOR)

test-pgrx: ## check that the commands of cargo pgrx work, and give what make install gives
	@scripts/dev/test-pgrx $(MAJOR)

test-clients: ## test with real drivers, frameworks, PgBouncer, Prometheus and pg_partman
	@scripts/dev/test-clients $(MAJOR)

test-citus: ## install into PG_CONFIG, which must have Citus, and test in clusters of it
	@scripts/dev/test-citus '$(PG_CONFIG)'

test-pgdog: ## run the photo application behind your binary of PgDog, which PGDOG names
	@pg_config=$$(scripts/dev/prepare $(PG)) && examples/shards/run-pgdog "$$pg_config" '$(PGDOG)'

test-tle: ## test the portable edition under pg_tle, which PG_CONFIG must have
	@scripts/dev/test-tle '$(PG_CONFIG)'

test-failover: ## test switchovers and a failover under real Patroni and etcd, and print the gaps
	@scripts/dev/test-failover $(MAJOR)

test-packages: ## test the tarball, pgxn install and the .deb, which goes onto this machine for a while
	@packaging/test

loom: ## model-check the lock-free paths
	@cargo test --locked --package idgen-core --features loom --test loom

chaos: ## run real servers through seeded faults for SECONDS, from SEED
	@scripts/dev/test $(MAJOR) --test chaos -- $(SECONDS) $(SEED)
	@IDGEN_WALKS=$$(($(SEED) + 1))..$$(($(SEED) + 2 + $(SECONDS) / 120)) scripts/dev/test $(MAJOR) --test servers -- walk:: --skip releases::

fuzz: ## fuzz the parsers for SECONDS in all
	@core/fuzz/run $(SECONDS)

bench: ## measure; ONLY=word keeps the sections with that word in their names
	@scripts/dev/bench $(MAJOR) '$(ONLY)'

lint: ## run the linters and the type checkers
	@scripts/dev/lint
