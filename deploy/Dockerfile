# Build from the repository's root: docker build -f deploy/Dockerfile --target worker .
FROM node:22-bookworm-slim AS node

FROM python:3.12-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/twinproof && /opt/twinproof/bin/pip install --no-cache-dir /source

FROM python:3.12-slim-bookworm AS api
RUN useradd --uid 10001 --create-home twinproof \
    && install -d -o twinproof -g twinproof /var/lib/twinproof /var/cache/twinproof
COPY --from=build /opt/twinproof /opt/twinproof
ENV PATH=/opt/twinproof/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    TWINPROOF_HOME=/var/lib/twinproof \
    TWINPROOF_CACHE=/var/cache/twinproof \
    TWINPROOF_HOST=0.0.0.0
USER 10001
EXPOSE 8787
ENTRYPOINT ["twinproof"]
CMD ["serve"]

# Users' apps run in bubblewrap on this image's own programs: Python, Node, compilers, Postgres and Redis.
FROM api AS worker
USER root
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap build-essential git postgresql redis-server tini \
    && rm -rf /var/lib/apt/lists/*
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/include/node /usr/local/include/node
COPY --from=node /usr/local/lib/node_modules /usr/local/lib/node_modules
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx
USER 10001
ENTRYPOINT ["tini", "--", "twinproof"]
CMD ["worker"]
