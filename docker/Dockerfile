# One image for every part. Build it from the project's root, as compose.yaml does.
FROM python:3.11-slim-trixie

# curl is for the health checks, and PostgreSQL's client for backups. Its major version is that of compose.yaml.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl postgresql-client-17 \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv==0.13.15 \
    && useradd --uid 1000 --create-home cameo \
    && install --directory --owner=cameo --mode=700 /srv/cameo

ENV UV_PROJECT_ENVIRONMENT=/opt/cameo/venv
WORKDIR /opt/cameo/source
COPY pyproject.toml uv.lock README.md LICENSE ./
COPY cameo_ops cameo_ops
COPY dags dags
COPY email_templates email_templates
COPY plugins plugins
COPY sql sql
RUN --mount=type=cache,target=/root/.cache/uv \
    uv sync --locked --no-dev --no-editable --all-extras --compile-bytecode --python python3

# The code belongs to root, so the compiled kernels lie elsewhere.
USER cameo
WORKDIR /srv/cameo
ENV PATH=/opt/cameo/venv/bin:$PATH
ENV CAMEO_HOME=/srv/cameo
ENV AIRFLOW_HOME=/srv/cameo/airflow
ENV AIRFLOW__CORE__DAGS_FOLDER=/opt/cameo/source/dags
ENV NUMBA_CACHE_DIR=/home/cameo/kernels
RUN python -m cameo_ops.local.prepare --without-postgresql

CMD ["cameo", "--help"]
