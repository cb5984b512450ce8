# The production shape on one machine. See docs/operations.md.
#   echo "STORE_PASSWORD=$(openssl rand -hex 16)" > .env
#   docker compose up --build -d
#   docker compose exec api twinproof keys link --email you@example.com
name: twinproof

x-settings: &settings
  TWINPROOF_PUBLIC_URL: ${TWINPROOF_PUBLIC_URL:-http://localhost:8787}
  TWINPROOF_DATABASE_URL: ${TWINPROOF_DATABASE_URL:-postgresql://twinproof:${STORE_PASSWORD}@postgres/twinproof}
  TWINPROOF_REDIS_URL: ${TWINPROOF_REDIS_URL:-redis://:${STORE_PASSWORD}@redis/0}
  TWINPROOF_S3_ENDPOINT_URL: ${TWINPROOF_S3_ENDPOINT_URL-http://s3:9000}
  TWINPROOF_S3_BUCKET: ${TWINPROOF_S3_BUCKET:-twinproof}
  TWINPROOF_S3_ACCESS_KEY_ID: ${TWINPROOF_S3_ACCESS_KEY_ID:-twinproof}
  TWINPROOF_S3_SECRET_ACCESS_KEY: ${TWINPROOF_S3_SECRET_ACCESS_KEY:-${STORE_PASSWORD}}
  # A name with no value is passed on from .env or the shell, if it is set there.
  TWINPROOF_S3_REGION:
  TWINPROOF_WORKERS:
  TWINPROOF_REQUIRE_ISOLATION:
  TWINPROOF_JOB_LEASE_SECONDS:
  TWINPROOF_ANONYMOUS_EVIDENCE_DAYS:
  TWINPROOF_WEBHOOK_NETWORKS:
  TWINPROOF_REQUESTS_AT_ONCE:
  TWINPROOF_TWIN_CALLS_AT_ONCE:
  TWINPROOF_REQUESTS_PER_MINUTE:
  TWINPROOF_TWIN_CALLS_PER_MINUTE:
  TWINPROOF_JOBS_PER_DAY:
  TWINPROOF_RUNS_PER_DAY:
  TWINPROOF_SANDBOXES_PER_DAY:
  TWINPROOF_SPECS_PER_DAY:
  TWINPROOF_SANDBOX_MEGABYTES:
  TWINPROOF_WAITING_JOBS:
  TWINPROOF_ANONYMOUS_PERCENT:
  TWINPROOF_MACHINES_PER_ADDRESS:
  TWINPROOF_MACHINES_IN_TOTAL:

x-twinproof: &twinproof
  build: { context: ., dockerfile: deploy/Dockerfile, target: api }
  environment: *settings
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

services:
  migrate:
    <<: *twinproof
    command: [migrate, --create-bucket]
    restart: on-failure
    depends_on:
      postgres: { condition: service_healthy }
      s3: { condition: service_healthy }

  api:
    <<: *twinproof
    environment:
      <<: *settings
      TWINPROOF_TRUSTED_PROXIES:
      TWINPROOF_GITHUB_CLIENT_ID:
      TWINPROOF_GITHUB_CLIENT_SECRET:
      TWINPROOF_GITHUB_URL:
      TWINPROOF_OIDC_ISSUER:
      TWINPROOF_OIDC_CLIENT_ID:
      TWINPROOF_OIDC_CLIENT_SECRET:
      TWINPROOF_OIDC_NAME:
      TWINPROOF_METRICS_TOKEN:
    ports: ["127.0.0.1:8787:8787"]
    stop_grace_period: 45s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8787/readyz')"]
      interval: 10s

  worker:
    <<: *twinproof
    build: { context: ., dockerfile: deploy/Dockerfile, target: worker }
    environment:
      <<: *settings
      HOME: /home/twinproof
      TWINPROOF_MODEL_URL:
      TWINPROOF_MODEL_NAME:
      TWINPROOF_MODEL_API:
      TWINPROOF_MODEL_KEY:
      TWINPROOF_MODEL_TRIES:
      TWINPROOF_RUNNER:
      TWINPROOF_RUNNER_IMAGE:
      TWINPROOF_RUNNER_RUNTIME:
      TWINPROOF_CGROUP:
      TWINPROOF_REGISTRY_HOSTS:
      NPM_CONFIG_REGISTRY:
      PIP_INDEX_URL:
    # bubblewrap needs user namespaces and a /proc of its own, which Docker's default profiles forbid.
    # The worker gives each app a cgroup inside its own, which needs Docker 28 and cgroup v2.
    security_opt:
      ["no-new-privileges:true", seccomp=unconfined, apparmor=unconfined, systempaths=unconfined, writable-cgroups=true]
    cgroup: private
    # Root only hands that cgroup to the worker's user, and then becomes that user with no capabilities.
    user: "0"
    cap_add: [CHOWN, SETUID, SETGID]
    entrypoint:
      - sh
      - -ec
      - |
        (cd /sys/fs/cgroup && chown twinproof . cgroup.procs cgroup.subtree_control cgroup.threads)
        exec setpriv --reuid twinproof --regid twinproof --clear-groups --inh-caps -all tini -- twinproof "$$@"
      - sh
    command: [worker]
    volumes: ["cache:/var/cache/twinproof"]
    mem_limit: 8g
    pids_limit: 4096
    stop_grace_period: 11m

  beat:
    <<: *twinproof
    command: [worker, --beat]

  postgres:
    image: postgres:15
    environment: { POSTGRES_USER: twinproof, POSTGRES_PASSWORD: "${STORE_PASSWORD:?Put a random hex STORE_PASSWORD in .env}" }
    volumes: ["postgres:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck: { test: [CMD, pg_isready, -h, 127.0.0.1, -U, twinproof], interval: 3s, retries: 20 }

  redis:
    image: redis:7
    command: [redis-server, --save, "", --requirepass, "${STORE_PASSWORD}"]
    environment: { REDISCLI_AUTH: "${STORE_PASSWORD}" }
    restart: unless-stopped
    healthcheck: { test: [CMD, redis-cli, ping], interval: 3s, retries: 20 }

  s3:
    image: rclone/rclone:1.73
    command: [serve, s3, /data, "--addr=:9000", --no-cleanup]
    environment: { RCLONE_AUTH_KEY: '"twinproof,${STORE_PASSWORD}"' }
    volumes: ["blobs:/data"]
    restart: unless-stopped
    healthcheck: { test: [CMD, nc, -z, 127.0.0.1, "9000"], interval: 3s, retries: 20 }

volumes:
  postgres:
  blobs:
  cache:
