# Two workers on PostgreSQL. Beside this file go `config/`, with threadcrew.yaml, the teams and the resources,
# and `.env`, with POSTGRES_PASSWORD (letters and digits, as it goes into a URL), the tokens and the model's key.
name: threadcrew

services:
  worker:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file: .env
    environment:
      THREADCREW_DATABASE_URL: postgresql://threadcrew:${POSTGRES_PASSWORD:?set it in .env}@database/threadcrew
    volumes:
      - ./config:/etc/threadcrew:ro
    # For the HTTP API, set `api: {host: 0.0.0.0}` in threadcrew.yaml, and publish a port for each worker:
    # ports: ["127.0.0.1:8790-8791:8790"]
    deploy:
      replicas: 2
    depends_on:
      database:
        condition: service_healthy
    init: true
    restart: unless-stopped
    stop_grace_period: 45s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: threadcrew
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=threadcrew]
      interval: 5s
      retries: 12
    restart: unless-stopped

volumes:
  database:
