# API nodes and workers on PostgreSQL, behind nginx. See docs/deployment.md.
name: rgraph-cluster

x-node: &node
  build: ..
  read_only: true
  tmpfs: /tmp
  # Each node spools uploads in a volume of its own. All persistent data is in the database.
  volumes:
    - /data
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy
  deploy:
    replicas: 2

x-settings: &settings
  RGRAPH_API_KEYS: ${RGRAPH_API_KEYS:?set it to name:key}
  RGRAPH_DATABASE: postgresql://rgraph@postgres/rgraph
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a secret}

services:
  rgraphd:
    <<: *node
    environment:
      <<: *settings
      RGRAPH_ROLE: api

  worker:
    <<: *node
    environment:
      <<: *settings
      RGRAPH_ROLE: worker

  postgres:
    image: postgres:15
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: rgraph
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a secret}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that sets up a new database listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=rgraph]
      interval: 2s
      start_period: 60s
    restart: unless-stopped

  gateway:
    extends:
      file: compose.yaml
      service: gateway

volumes:
  database:
