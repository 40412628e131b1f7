# PostgreSQL's official image, with idgen installed:
#   docker build --build-arg PG=18 -t postgres-idgen .
ARG PG=18

FROM rust:1.95-slim-bookworm AS rust

FROM postgres:${PG}-bookworm AS build
ARG PG
RUN apt-get update && apt-get install -y --no-install-recommends \
    ca-certificates dpkg-dev gcc jq libc6-dev libclang-dev libkrb5-dev libssl-dev make \
    postgresql-server-dev-$PG
ENV CARGO_HOME=/usr/local/cargo RUSTUP_HOME=/usr/local/rustup PATH=/usr/local/cargo/bin:$PATH
COPY --from=rust /usr/local/cargo /usr/local/cargo
COPY --from=rust /usr/local/rustup /usr/local/rustup
COPY . /idgen
RUN make -C /idgen package PG_CONFIG=/usr/lib/postgresql/$PG/bin/pg_config

FROM postgres:${PG}-bookworm
RUN --mount=from=build,source=/idgen/dist,target=/dist dpkg --install /dist/*.deb
