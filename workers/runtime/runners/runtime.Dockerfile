# The programs that an app's container needs when it runs on Docker or Podman.
FROM mambaorg/micromamba:2 AS mongodb
USER root
RUN micromamba create --quiet --yes --prefix /opt/mongodb --channel conda-forge mongodb

FROM node:22-bookworm-slim
COPY --from=mongodb /opt/mongodb /opt/mongodb
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates g++ git make mariadb-server-core postgresql python3 python3-dev python3-pip redis-server \
    && pip install --break-system-packages --no-cache-dir uv \
    && ln -s /opt/mongodb/bin/mongod /usr/local/bin/mongod \
    && rm -rf /var/lib/apt/lists/* \
    && ln -sf /run/twinproof/ca.pem /etc/ssl/certs/ca-certificates.crt
