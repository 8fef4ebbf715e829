# One daemon, on port 8080:  docker compose up
# A cluster, on port 8081:   docker compose --profile cluster up proxy worker
# On NVIDIA GPUs:            docker compose -f compose.yaml -f compose.gpu.yaml ...
# The cluster needs POSTGRES_PASSWORD and S3_SECRET in the environment or in .env. See docs/operations.md.
name: isoforge

x-daemon: &daemon
  image: isoforge
  build: { context: .., dockerfile: docker/Dockerfile }
  restart: unless-stopped
  stop_grace_period: 15s

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: isoforge
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:-}

x-store: &store
  <<: *s3-keys
  AWS_ENDPOINT_URL: http://s3:8333
  ISOFORGE_FILES: s3://isoforge/store
  ISOFORGE_DATABASE: postgresql://isoforge@postgres/isoforge
  PGPASSWORD: ${POSTGRES_PASSWORD:-}
  ISOFORGE_TOKEN: ${ISOFORGE_TOKEN:-}

x-node: &node
  <<: *daemon
  profiles: [cluster]
  depends_on:
    postgres: { condition: service_healthy }
    s3: { condition: service_healthy }

services:
  isoforge:
    <<: *daemon
    environment:
      ISOFORGE_TOKEN: ${ISOFORGE_TOKEN:-}
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["data:/data"]

  proxy:
    image: nginx:1.26-alpine
    profiles: [cluster]
    restart: unless-stopped
    depends_on: [api]
    ports: ["127.0.0.1:8081:80"]
    volumes: ["./nginx.conf:/etc/nginx/conf.d/default.conf:ro"]

  api:
    <<: *node
    environment:
      <<: *store
      ISOFORGE_ROLE: api
      ISOFORGE_PUBLIC_URL: ${ISOFORGE_PUBLIC_URL:-http://127.0.0.1:8081}
    volumes: ["api:/data"] # Shared, so that a token which one node makes is the token of all.
    deploy: { replicas: 2 }

  worker:
    <<: *node
    environment:
      <<: *store
      ISOFORGE_ROLE: worker
    deploy: { replicas: 2 }

  postgres:
    image: postgres:15
    profiles: [cluster]
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: isoforge
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=isoforge]
      interval: 2s
      retries: 60

  # SeaweedFS takes its administrator's keys from the environment, and makes the bucket at the first upload.
  s3:
    image: chrislusf/seaweedfs:4.18
    profiles: [cluster]
    restart: unless-stopped
    command: [server, -dir=/data, -s3, -ip=127.0.0.1, -ip.bind=127.0.0.1, -s3.ip.bind=0.0.0.0]
    environment: *s3-keys
    volumes: ["s3:/data"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      retries: 60

volumes:
  data:
  api:
  postgres:
  s3:
