# chute, PostgreSQL and NATS on one machine. docs/deploying.md says how to make .env and inbox/.
name: chute

services:
  chute:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    environment:
      PGPASSWORD: ${DATABASE_PASSWORD:?set it in .env}
      NATS_TOKEN: ${NATS_TOKEN:?set it in .env}
      CONSOLE_TOKEN: ${CONSOLE_TOKEN:?set it in .env}
    group_add: ["${FILES_GROUP:?set it in .env, to the number of the group that owns inbox/}"]
    volumes:
      - {type: bind, source: ./project, target: /etc/chute, read_only: true}
      - {type: bind, source: ./inbox, target: /var/spool/chute/inbox, bind: {create_host_path: false}}
      - {type: volume, source: chute, target: /var/lib/chute}
    tmpfs: [/tmp]
    ports: ["127.0.0.1:8420:8420"]
    networks: [default, database]
    depends_on:
      postgres: {condition: service_healthy}
      nats: {condition: service_healthy}
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits: {core: 0}
    stop_grace_period: 45s # chute finishes the files in hand for up to 20 seconds
    restart: unless-stopped

  postgres:
    image: docker.io/library/postgres:17
    environment:
      POSTGRES_USER: chute
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set it in .env}
    volumes:
      - {type: volume, source: postgres, target: /var/lib/postgresql/data}
    networks: [database]
    healthcheck:
      # Over TCP, as the image's first start runs a passing server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=chute]
      interval: 5s
      start_period: 1m
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 1m
    restart: unless-stopped

  nats:
    image: docker.io/library/nats:2.15-alpine
    command: [--config, /etc/nats/chute.conf]
    environment:
      # NATS parses the value, and without the inner quotes would take a leading digit for a number.
      NATS_TOKEN: '"${NATS_TOKEN:?set it in .env}"'
    volumes:
      - {type: bind, source: ./nats.conf, target: /etc/nats/chute.conf, read_only: true}
      - {type: volume, source: nats, target: /data}
    ports: ["127.0.0.1:4222:4222"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 5s
      start_period: 5m
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 1m
    restart: unless-stopped

networks:
  database: {internal: true}

volumes:
  chute:
  postgres:
  nats:
