# PostgreSQL's official image, with idgen installed:
#   docker build --build-arg PG=18 -t postgres-idgen .
#
# For a volume that exists, pass the image that made it, such as IMAGE=postgres:18-bookworm. Another
# Debian release sorts text differently, which breaks the indexes on it.
ARG PG=18
ARG IMAGE=postgres:${PG}

FROM rust:1.95-slim AS rust
RUN rustup component add rustfmt

FROM ${IMAGE} AS build
RUN apt-get update && apt-get install -y --no-install-recommends \
    ca-certificates dpkg-dev gcc jq libc6-dev libclang-dev libicu-dev libkrb5-dev libssl-dev make \
    postgresql-server-dev-$PG_MAJOR
ENV CARGO_HOME=/usr/local/cargo RUSTUP_HOME=/usr/local/rustup PATH=/usr/local/cargo/bin:$PATH
COPY --from=rust /usr/local/cargo /usr/local/cargo
COPY --from=rust /usr/local/rustup /usr/local/rustup
COPY . /idgen
RUN make -C /idgen package PG_CONFIG=/usr/lib/postgresql/$PG_MAJOR/bin/pg_config

FROM ${IMAGE}
RUN --mount=from=build,source=/idgen/dist,target=/dist dpkg --install /dist/*.deb
