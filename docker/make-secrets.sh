#!/bin/sh
# Writes the .env that docker-compose.yaml needs, with secrets of your own. It never replaces one.
set -euC
umask 077
secret() { head -c 32 /dev/urandom | base64 | tr '+/' '-_'; }
cat > "$(dirname "$0")/../.env" <<END
POSTGRES_PASSWORD=$(secret | tr -d =)
AIRFLOW_FERNET_KEY=$(secret)
AIRFLOW_API_SECRET=$(secret)
AIRFLOW_JWT_SECRET=$(secret)$(secret)
END
