# POSTGRES_PASSWORD=... docker compose up -d --wait
# export VSMEMORY_DATABASE_URL=postgresql://vsmemory:$POSTGRES_PASSWORD@127.0.0.1:5432/vsmemory
services:
  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    environment:
      POSTGRES_USER: vsmemory
      POSTGRES_DB: vsmemory
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    ports:
      - "127.0.0.1:${POSTGRES_PORT:-5432}:5432"
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "vsmemory"]
      interval: 2s
      timeout: 3s
      retries: 30

volumes:
  postgres:
