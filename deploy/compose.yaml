# A team server, its database and one runner on one host. docs/deploy.md has the steps.
name: bulldog

x-bulldog: &bulldog
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args:
      PACKAGES: ${BULLDOG_PACKAGES:-}
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: ["/tmp:exec"]

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: bulldog
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in deploy/.env, to letters and digits}
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [store]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, bulldog]
      interval: 2s
      retries: 30

  server:
    <<: *bulldog
    command: [serve]
    environment:
      BULLDOG_DATABASE_URL: postgres://bulldog:${POSTGRES_PASSWORD}@database/bulldog
      BULLDOG_HOST: 0.0.0.0
      BULLDOG_PORT: "7433"
      BULLDOG_PUBLIC_URL: ${BULLDOG_PUBLIC_URL:-https://localhost:7433}
      BULLDOG_TLS_CERT: /run/secrets/tls.crt
      BULLDOG_TLS_KEY: /run/secrets/tls.key
      NODE_EXTRA_CA_CERTS: /run/secrets/tls.crt
    secrets: [tls.crt, tls.key]
    volumes: ["server:/data"]
    networks: [default, store]
    ports: ["${BULLDOG_BIND:-127.0.0.1}:7433:7433"]
    depends_on:
      database: { condition: service_healthy }
    healthcheck:
      test: [CMD, node, -e, "fetch('https://localhost:7433/api/ready').then(({ ok }) => process.exit(ok ? 0 : 1))"]
      interval: 10s

  runner:
    <<: *bulldog
    command: [runner, --connect, "https://server:7433", --capacity, "2"]
    environment:
      BULLDOG_TOKEN: ${BULLDOG_RUNNER_TOKEN:-}
      # Docker's default profile lets no sandbox start, so runs are refused until you choose: see docs/deploy.md.
      BULLDOG_ISOLATED: ${RUNNER_ISOLATED:-0}
      NODE_EXTRA_CA_CERTS: /run/secrets/tls.crt
    # Provider keys, and whatever --env and --secret name.
    env_file: [{ path: runner.env, required: false }]
    secrets: [tls.crt]
    # The outbox and the checkouts. Two runners cannot share it, so copy this service rather than scale it.
    volumes: ["runner:/data"]
    # A run's default hour, and time for its checks.
    stop_grace_period: 75m
    depends_on:
      server: { condition: service_healthy }

networks:
  store: { internal: true }

secrets:
  tls.crt: { file: tls/tls.crt }
  tls.key: { file: tls/tls.key }

volumes:
  database:
  runner:
  server:
