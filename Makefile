# PG is the major version of the private PostgreSQL that the demos, tests and benchmarks use.
# PG_CONFIG is the PostgreSQL of your own that install and package build for.
PG_CONFIG ?= pg_config
MAJOR = $(or $(PG),18)
SECONDS ?= 60

.PHONY: help all demo psql demo-shards install package test test-sql test-clients test-packages loom chaos fuzz bench lint

help:
	@sed -n 's/^\([a-z-]*\):.*## /make \1\t/p' Makefile | expand -t 20

all: ## build for PG_CONFIG
	@scripts/cargo-for '$(PG_CONFIG)' build --release --lib

demo: ## run the README's example in a throwaway server
	@pg_config=$$(scripts/prepare $(PG)) && scripts/demo "$$pg_config"

psql: ## the same, and stay at a prompt
	@pg_config=$$(scripts/prepare $(PG)) && scripts/demo "$$pg_config" --stay

demo-shards: ## run the eight-shard photo application
	@pg_config=$$(scripts/prepare $(PG)) && examples/shards/run "$$pg_config"

install: ## build for PG_CONFIG, and install there
	@DESTDIR='$(DESTDIR)' scripts/install '$(PG_CONFIG)'

package: ## build a .deb and a tarball for PG_CONFIG, into dist/
	@packaging/build '$(PG_CONFIG)'

test: ## run the tests; one of them upgrades from PostgreSQL 15 to 18
	@scripts/prepare 15 >/dev/null && scripts/prepare 18 >/dev/null
	@scripts/test $(MAJOR) --no-fail-fast --test pure --test simulator --test sql --test servers

test-sql: ## run only the SQL-level tests
	@scripts/test $(MAJOR) --test sql

test-clients: ## test with real drivers, PgBouncer and Prometheus
	@scripts/test-clients $(MAJOR)

test-packages: ## install the .deb on this machine and remove it; install from a clone
	@packaging/test

loom: ## model-check the lock-free paths
	@cargo test --locked --features loom --test loom

chaos: ## run real servers through seeded faults for SECONDS, from SEED
	@scripts/test $(MAJOR) --test chaos -- $(SECONDS) $(SEED)

fuzz: ## fuzz the parsers for SECONDS in all
	@fuzz/run $(SECONDS)

bench: ## measure; ONLY=word keeps the sections with that word in their names
	@scripts/test $(MAJOR) --bench bench -- $(ONLY)

lint: ## run rustfmt, clippy and shellcheck
	@scripts/lint
