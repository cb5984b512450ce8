# The programs that an app's container needs when it runs on Docker or Podman.
FROM node:22-bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates g++ git make postgresql python3 python3-dev python3-pip redis-server \
    && pip install --break-system-packages --no-cache-dir uv \
    && rm -rf /var/lib/apt/lists/* \
    && ln -sf /run/twinproof/ca.pem /etc/ssl/certs/ca-certificates.crt
