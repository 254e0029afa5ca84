# The whole service. ./new-env.sh writes the secrets, and docs/deployment.md is the guide.
# Needs Docker Engine 25 or later, for start_interval in the health checks.
name: cameo-ops

x-kept-up: &kept-up
  restart: unless-stopped
  logging:
    driver: local # rotates

x-checked: &checked
  interval: 2m
  timeout: 1m
  retries: 3
  start_period: 5m
  start_interval: 10s

x-cameo: &cameo
  <<: *kept-up
  image: cameo-ops
  pull_policy: never # `setup` builds it
  init: true
  env_file: .env
  volumes:
    - home:/srv/cameo
  depends_on:
    setup:
      condition: service_completed_successfully
  environment:
    # A worker on another machine sets CAMEO_POSTGRES, CAMEO_REDIS and CAMEO_API.
    CAMEO_DATABASE__URL: postgresql://cameo:${CAMEO_POSTGRES_PASSWORD:?run new-env.sh}@${CAMEO_POSTGRES:-postgres:5432}/cameo
    CAMEO_DATABASE__AIRFLOW_URL: &airflow-database postgresql+psycopg2://cameo:${CAMEO_POSTGRES_PASSWORD:?}@${CAMEO_POSTGRES:-postgres:5432}/airflow
    CAMEO_AIRFLOW__URL: http://${CAMEO_API:-api-server:8080}
    CAMEO_AIRFLOW__PASSWORD: ${CAMEO_AIRFLOW__PASSWORD:?run new-env.sh}
    CAMEO_AIRFLOW__SCORING_SLOTS: ${CAMEO_AIRFLOW__SCORING_SLOTS:-2}
    CAMEO_AIRFLOW__PROGRAM_SLOTS: ${CAMEO_AIRFLOW__PROGRAM_SLOTS:-2}
    CAMEO_SMTP__HOST: ${CAMEO_SMTP__HOST:?name a mail server in .env}
    CAMEO_SMTP__OPERATOR: ${CAMEO_SMTP__OPERATOR:?name your address in .env}
    CAMEO_INTAKE__HOST: 0.0.0.0
    CAMEO_INTAKE__PORT: 2525
    CAMEO_SITE__HOST: 0.0.0.0
    CAMEO_SITE__PORT: 8000
    CAMEO_SITE__PUBLIC_URL: ${CAMEO_SITE__PUBLIC_URL:-http://127.0.0.1:8000}
    FORWARDED_ALLOW_IPS: "*" # the site's port is on loopback, and the proxy seems to come from Docker's network
    CAMEO_MONITOR__SITE_URL: http://site:8000
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: *airflow-database
    AIRFLOW__CELERY__RESULT_BACKEND: db+postgresql+psycopg2://cameo:${CAMEO_POSTGRES_PASSWORD:?}@${CAMEO_POSTGRES:-postgres:5432}/airflow
    AIRFLOW__CELERY__BROKER_URL: redis://:${CAMEO_REDIS_PASSWORD:?run new-env.sh}@${CAMEO_REDIS:-redis:6379}/0
    # Redis hands a task to a second worker after this long, and a local program may run for days.
    AIRFLOW__CELERY_BROKER_TRANSPORT_OPTIONS__VISIBILITY_TIMEOUT: 604800
    AIRFLOW__CELERY__OPERATION_TIMEOUT: 30
    AIRFLOW__CORE__EXECUTOR: CeleryExecutor
    AIRFLOW__CORE__AUTH_MANAGER: airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://${CAMEO_API:-api-server:8080}/execution/
    AIRFLOW__CORE__FERNET_KEY: ${CAMEO_FERNET_KEY:?run new-env.sh}
    AIRFLOW__CORE__LOAD_EXAMPLES: "False"
    AIRFLOW__CORE__PARALLELISM: 256 # the pools are the limit
    AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT: 120
    AIRFLOW__API__HOST: 0.0.0.0
    AIRFLOW__API__PORT: 8080
    AIRFLOW__API__BASE_URL: ${CAMEO_AIRFLOW_PUBLIC_URL:-http://${CAMEO_PRIVATE_ADDRESS:-127.0.0.1}:8080}
    AIRFLOW__API__INSTANCE_NAME: cameo-ops
    AIRFLOW__API__SECRET_KEY: ${CAMEO_API_SECRET:?run new-env.sh}
    AIRFLOW__API_AUTH__JWT_SECRET: ${CAMEO_JWT_SECRET:?run new-env.sh}
    AIRFLOW__DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT: 150
    AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL: 300
    AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT: 30
    AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL: 1
    AIRFLOW__WORKERS__MAX_FAILED_HEARTBEATS: 15

x-worker: &worker
  <<: *cameo
  stop_grace_period: 5m
  healthcheck:
    <<: *checked
    test: celery --app airflow.providers.celery.executors.celery_executor.app inspect ping --timeout 30 --destination "celery@$$(uname -n)"

services:
  postgres:
    <<: *kept-up
    image: postgres:17
    command: postgres -c max_connections=300
    shm_size: 1gb
    environment:
      POSTGRES_USER: cameo
      POSTGRES_PASSWORD: ${CAMEO_POSTGRES_PASSWORD:?}
    configs:
      - source: second-database
        target: /docker-entrypoint-initdb.d/airflow.sql
    volumes:
      - postgres:/var/lib/postgresql/data
    ports:
      - ${CAMEO_PRIVATE_ADDRESS:-127.0.0.1}:15432:5432
    healthcheck:
      <<: *checked
      test: pg_isready --host 127.0.0.1 --username cameo # by TCP, which opens only once the databases are made

  redis:
    <<: *kept-up
    image: redis:8
    command: [redis-server, --appendonly, "yes", --requirepass, "${CAMEO_REDIS_PASSWORD:?}"]
    environment:
      REDISCLI_AUTH: ${CAMEO_REDIS_PASSWORD:?}
    volumes:
      - redis:/data
    ports:
      - ${CAMEO_PRIVATE_ADDRESS:-127.0.0.1}:16379:6379
    healthcheck:
      <<: *checked
      test: redis-cli -p 6379 ping | grep PONG

  # Safe to repeat. Our own tables are migrated by whichever part starts first.
  setup:
    <<: *cameo
    build:
      context: ..
      dockerfile: docker/Dockerfile
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy
      redis:
        condition: service_healthy
    command:
      - sh
      - -ec
      - |
        airflow db migrate
        airflow users create --username admin --password "$$CAMEO_AIRFLOW__PASSWORD" --role Admin \
          --firstname cameo-ops --lastname operator --email "$$CAMEO_SMTP__OPERATOR"
        airflow pools set cameo_live "$$CAMEO_AIRFLOW__SCORING_SLOTS" "Scoring of the live week"
        airflow pools set cameo_other "$$CAMEO_AIRFLOW__SCORING_SLOTS" "All other scoring"
        airflow pools set cameo_programs "$$CAMEO_AIRFLOW__PROGRAM_SLOTS" "Baselines and local programs"

  api-server:
    <<: *cameo
    command: airflow api-server --proxy-headers
    ports:
      - ${CAMEO_PRIVATE_ADDRESS:-127.0.0.1}:8080:8080
    healthcheck:
      <<: *checked
      test: curl --fail --silent http://127.0.0.1:8080/api/v2/monitor/health

  # Task logs reach the API server through the volume, so no part serves them.
  scheduler:
    <<: *cameo
    command: airflow scheduler --skip-serve-logs
    healthcheck:
      <<: *checked
      test: airflow jobs check --job-type SchedulerJob --local

  dag-processor:
    <<: *cameo
    command: airflow dag-processor
    healthcheck:
      <<: *checked
      test: airflow jobs check --job-type DagProcessorJob --local

  triggerer:
    <<: *cameo
    command: airflow triggerer --skip-serve-logs
    healthcheck:
      <<: *checked
      test: airflow jobs check --job-type TriggererJob --local

  # All but scoring. It needs the template library, which lies in the volume.
  worker:
    <<: *worker
    command: airflow celery worker --skip-serve-logs --pid /dev/shm/worker.pid --queues default,cameo_programs --concurrency ${CAMEO_WORKER_SLOTS:-5}

  # There can be any number of these, here or on other machines.
  scorer:
    <<: *worker
    command: airflow celery worker --skip-serve-logs --pid /dev/shm/worker.pid --queues cameo_scoring --concurrency ${CAMEO_SCORER_SLOTS:-2}

  courier:
    <<: *cameo
    command: python -P -m cameo_ops.courier
    stop_grace_period: 2m
    ports:
      - 127.0.0.1:2525:2525
    healthcheck:
      <<: *checked
      test: python -c "import smtplib; smtplib.SMTP('127.0.0.1:2525', local_hostname='localhost').quit()"

  site:
    <<: *cameo
    command: python -P -m cameo_ops.site
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      <<: *checked
      test: curl --fail --silent --output /dev/null http://127.0.0.1:8000/scores

configs:
  second-database:
    content: CREATE DATABASE airflow;

volumes:
  home:
  postgres:
  redis:
