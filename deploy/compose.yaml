# Valkey, RabbitMQ, workers and the dashboard on one host. `./new-env CRAWL` writes the .env file
# that this needs, and docs/deploying.md has the rest.
name: streamspider

x-streamspider: &streamspider
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment: &environment
    REDIS_URL: redis://:${VALKEY_PASSWORD:?run ./new-env}@valkey:6379/0
    RABBITMQ_URL: amqp://streamspider:${RABBITMQ_PASSWORD:?run ./new-env}@rabbitmq:5672/%2F
    RABBITMQ_QUEUE: ${RABBITMQ_QUEUE:-streamspider.pages}
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local # rotated, unlike the default

services:
  valkey:
    image: valkey/valkey:9
    command:
      - valkey-server
      - --requirepass
      - ${VALKEY_PASSWORD:?run ./new-env}
      - --appendonly
      - "yes"
      - --maxmemory
      - ${VALKEY_MAXMEMORY:-2gb}
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD:?run ./new-env}
    healthcheck:
      # valkey-cli exits with 0 on an error reply too, such as the one while the data is loading.
      test: [CMD-SHELL, "valkey-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 10m
    ports: ["${SERVERS_ADDRESS:-127.0.0.1}:6379:6379"]
    volumes: ["valkey:/data"]
    restart: unless-stopped
    stop_grace_period: 1m
    logging: *logging

  rabbitmq:
    image: rabbitmq:4.2
    # The broker files its data under its host name, which would else change with each container.
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: streamspider
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?run ./new-env}
    healthcheck:
      # The port opens last in the boot. rabbitmq-diagnostics would start an Erlang VM each time.
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/5672"]
      interval: 5s
      start_period: 10m
    ports: ["${SERVERS_ADDRESS:-127.0.0.1}:5672:5672"]
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    restart: unless-stopped
    stop_grace_period: 1m
    logging: *logging

  worker:
    <<: *streamspider
    command: [crawl, "/crawls/${CRAWL:?name a crawl file in settings/}.toml"]
    deploy:
      replicas: ${WORKERS:-2}
    depends_on:
      valkey: { condition: service_healthy }
      rabbitmq: { condition: service_healthy }
    volumes: ["../settings:/crawls:ro", "data:/data"]
    ulimits:
      nofile: 65536
    # A finished crawl exits with 0, and must not start again.
    restart: ${WORKER_RESTART:-on-failure}
    stop_grace_period: 30s

  dashboard:
    <<: *streamspider
    command: [dashboard, --host, 0.0.0.0, --port, "8780"]
    environment:
      <<: *environment
      STREAMSPIDER_DASHBOARD_TOKEN: ${STREAMSPIDER_DASHBOARD_TOKEN:?run ./new-env}
      STREAMSPIDER_DASHBOARD_HOSTS: ${STREAMSPIDER_DASHBOARD_HOSTS:-}
    depends_on:
      valkey: { condition: service_healthy }
    ports: ["${DASHBOARD_ADDRESS:-127.0.0.1}:8780:8780"]
    volumes: ["../settings:/crawls:ro"]
    restart: unless-stopped

volumes:
  valkey:
  rabbitmq:
  data:
