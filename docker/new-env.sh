#!/bin/sh
# Writes .env beside compose.yaml, with new secrets. It never overwrites one.
set -eu -o noclobber
umask 077
cd "$(dirname "$0")"

secret() { head -c 32 /dev/urandom | base64 | tr '+/' '-_'; }
word() { secret | tr -dc 'A-Za-z0-9'; }

cat > .env <<END
# Any setting can stand here, as CAMEO_SECTION__NAME. After a change: docker compose up --detach.

# Fill these in.
CAMEO_SMTP__HOST=
CAMEO_SMTP__OPERATOR=
#CAMEO_SMTP__SENDER=
#CAMEO_SMTP__USER=
#CAMEO_SMTP__PASSWORD=
#CAMEO_INTAKE__REPLY_ADDRESS=cameo+{token}@example.org
#CAMEO_SITE__PUBLIC_URL=https://example.org/cameo

# The Saturday of the first live week. Until it is set, no week starts by itself.
#CAMEO_LIVE_SINCE=YYYY-MM-DD

# Airflow's login is admin, with this password.
CAMEO_AIRFLOW__PASSWORD=$(word)
CAMEO_POSTGRES_PASSWORD=$(word)
CAMEO_REDIS_PASSWORD=$(word)
CAMEO_JWT_SECRET=$(secret)$(secret)
CAMEO_API_SECRET=$(secret)
CAMEO_FERNET_KEY=$(secret)
END
echo "Wrote $PWD/.env. Fill in the mail settings, and keep a copy with your backups."
