# docker compose run --rm test       the tests, in local mode
# docker compose run --rm nightly    data/dumps -> data/out, on a master and two workers
name: tagnet

x-build: &build
  context: .
  dockerfile: conf/Dockerfile
  args:
    TAGNET_UID: ${TAGNET_UID:-1000}

x-node: &node
  build:
    <<: *build
    target: runtime
  init: true
  # Executors read and write the files themselves, so every node sees them at the same path.
  volumes:
    - ${TAGNET_DATA:-./data}:/opt/tagnet/data

x-worker: &worker
  <<: *node
  command: >-
    spark-class org.apache.spark.deploy.worker.Worker
    --properties-file conf/spark-cluster.conf --work-dir work
    --cores ${TAGNET_WORKER_CORES:-1}
    spark://${TAGNET_MASTER_HOST:-master}:${TAGNET_MASTER_PORT:-7077}
  depends_on: [master]
  restart: unless-stopped

services:
  test:
    build:
      <<: *build
      target: test
    init: true
    command: scripts/test
    profiles: [test]

  master:
    <<: *node
    command: >-
      spark-class org.apache.spark.deploy.master.Master
      --properties-file conf/spark-cluster.conf
      --host ${TAGNET_MASTER_HOST:-master} --port ${TAGNET_MASTER_PORT:-7077}
    ports: ["127.0.0.1:8080:8080"]
    restart: unless-stopped

  worker-1: *worker
  worker-2: *worker

  nightly:
    <<: *node
    command: >-
      spark-submit --properties-file conf/spark-cluster.conf
      --master spark://${TAGNET_MASTER_HOST:-master}:${TAGNET_MASTER_PORT:-7077}
      jobs/nightly.py --dumps data/dumps --out data/out ${TAGNET_FLAGS:-}
    depends_on: [worker-1, worker-2]
    profiles: [nightly]
