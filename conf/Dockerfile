# Built from the repository's root, as docker-compose.yml does.
FROM python:3.11-slim-bookworm AS runtime

RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/*

# Hadoop's libraries refuse a user without a name. The id should own the mounted data folder.
ARG TAGNET_UID=1000
RUN useradd --create-home --non-unique --uid "$TAGNET_UID" tagnet \
    && install -d -o tagnet /opt/tagnet

COPY . /tmp/source
RUN pip install --no-cache-dir --constraint /tmp/source/conf/constraints.txt /tmp/source \
    && rm -rf /tmp/source

WORKDIR /opt/tagnet
COPY --chown=tagnet conf conf
COPY --chown=tagnet jobs jobs
USER tagnet


# Spark's own images have Python 3.10, which is too old, so only their entry point is taken.
FROM runtime AS kubernetes

USER root
RUN apt-get update \
    && apt-get install -y --no-install-recommends libnss-wrapper tini \
    && rm -rf /var/lib/apt/lists/*
COPY --from=spark:4.1.0-scala2.13-java17-ubuntu /opt/entrypoint.sh /opt/entrypoint.sh
ENV SPARK_HOME=/usr/local/lib/python3.11/site-packages/pyspark

# By number, which is the only way for Kubernetes to see that it is not root.
ARG TAGNET_UID=1000
USER $TAGNET_UID
ENTRYPOINT ["/opt/entrypoint.sh"]


FROM runtime AS test

USER root
RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium \
    && rm -rf /var/lib/apt/lists/*
USER tagnet

COPY --chown=tagnet . .
RUN scripts/setup test
