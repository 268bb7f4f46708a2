# The whole cluster on one machine. See docs/guides/operations.md.
name: longtake

x-model-settings: &model-settings
  HF_HOME: /models
  LONGTAKE_HOME: /var/lib/longtake
  LONGTAKE_PEOPLE: ${LONGTAKE_PEOPLE:-}
  LONGTAKE_FACE_DETECTOR: ${LONGTAKE_FACE_DETECTOR:-}
  LONGTAKE_FACE_EMBEDDER: ${LONGTAKE_FACE_EMBEDDER:-}
  LONGTAKE_FACE_SAME_PERSON: ${LONGTAKE_FACE_SAME_PERSON:-}
  LONGTAKE_FACE_CLOSE_CALL: ${LONGTAKE_FACE_CLOSE_CALL:-}
  LONGTAKE_VOICE_MODEL: ${LONGTAKE_VOICE_MODEL:-}
  LONGTAKE_VOICE_SAME_SPEAKER: ${LONGTAKE_VOICE_SAME_SPEAKER:-}
  LONGTAKE_VOICE_SAME_PERSON: ${LONGTAKE_VOICE_SAME_PERSON:-}
  LONGTAKE_VOICE_CLOSE_CALL: ${LONGTAKE_VOICE_CLOSE_CALL:-}
  LONGTAKE_SPEECH_MODEL: ${LONGTAKE_SPEECH_MODEL:-}
  LONGTAKE_SPEECH_LANGUAGE: ${LONGTAKE_SPEECH_LANGUAGE:-}
  LONGTAKE_VLM_URL: ${LONGTAKE_VLM_URL:-}
  LONGTAKE_VLM_MODEL: ${LONGTAKE_VLM_MODEL:-}
  LONGTAKE_VLM_ABILITY: ${LONGTAKE_VLM_ABILITY:-}
  LONGTAKE_LLM_URL: ${LONGTAKE_LLM_URL:-}
  LONGTAKE_LLM_MODEL: ${LONGTAKE_LLM_MODEL:-}
  LONGTAKE_LLM_ABILITY: ${LONGTAKE_LLM_ABILITY:-}

x-settings: &settings
  <<: *model-settings
  LONGTAKE_CAPTION_CALLS_PER_HOUR: ${LONGTAKE_CAPTION_CALLS_PER_HOUR:-}
  # The reduce role sends a caption worker as many jobs as this lets it run.
  LONGTAKE_ENDPOINT_CONCURRENCY: ${LONGTAKE_ENDPOINT_CONCURRENCY:-}
  LONGTAKE_KEEP_VIDEO: ${LONGTAKE_KEEP_VIDEO:-}
  LONGTAKE_KEEP_VIDEO_GIGABYTES: ${LONGTAKE_KEEP_VIDEO_GIGABYTES:-}
  LONGTAKE_KEEP_ALL: ${LONGTAKE_KEEP_ALL:-}
  LONGTAKE_KEEP_ALL_GIGABYTES: ${LONGTAKE_KEEP_ALL_GIGABYTES:-}
  LONGTAKE_LOG_LEVEL: ${LONGTAKE_LOG_LEVEL:-}
  LONGTAKE_KAFKA_BROKERS: kafka:9092
  LONGTAKE_QDRANT_URL: http://qdrant:6333
  LONGTAKE_QDRANT_KEY: &qdrant-key ${QDRANT_KEY:?set it to a random string}
  LONGTAKE_ARCHIVE_URL: s3://longtake/archive
  AWS_ENDPOINT_URL: http://minio:9000
  AWS_REGION: us-east-1
  AWS_ACCESS_KEY_ID: &s3-user longtake
  AWS_SECRET_ACCESS_KEY: &s3-key ${S3_SECRET_KEY:?set it to a random string}
  OMP_NUM_THREADS: ${THREADS:-2}

# For the roles that call an endpoint, and so get its secrets.
x-endpoint-settings: &endpoint-settings
  <<: *settings
  LONGTAKE_VLM_KEY: ${LONGTAKE_VLM_KEY:-}
  LONGTAKE_VLM_HEADERS: ${LONGTAKE_VLM_HEADERS:-}
  LONGTAKE_VLM_EXTRA_BODY: ${LONGTAKE_VLM_EXTRA_BODY:-}
  LONGTAKE_ENDPOINT_TIMEOUT: ${LONGTAKE_ENDPOINT_TIMEOUT:-}
  LONGTAKE_FRAMES_PER_CALL: ${LONGTAKE_FRAMES_PER_CALL:-}

x-longtake: &longtake
  image: longtake:local
  pull_policy: never
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  # The second has no name, so that each replica gets its own.
  volumes: ["models:/models", /var/lib/longtake]

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-check: &check
  interval: 10s
  timeout: 5s
  start_period: 5m

x-role: &role
  <<: [*longtake, *service]
  environment: *settings
  stop_grace_period: 60s
  depends_on:
    models: {condition: service_completed_successfully}
    bucket: {condition: service_completed_successfully}
    kafka: {condition: service_healthy}
    qdrant: {condition: service_healthy}
  healthcheck:
    <<: *check
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8751/readyz')"]

services:
  api:
    <<: *role
    command: [serve, --host, 0.0.0.0, --port, "8750"]
    environment:
      <<: *endpoint-settings
      # An exported video is staged on disk, since /tmp is in memory.
      TMPDIR: /var/lib/longtake
      LONGTAKE_TOKEN: ${LONGTAKE_TOKEN:?set it to a random string}
      LONGTAKE_READ_TOKEN: ${LONGTAKE_READ_TOKEN:-}
      LONGTAKE_SERVER_NAMES: '["api"]'
      LONGTAKE_SOURCE_HOSTS: ${LONGTAKE_SOURCE_HOSTS:-}
      LONGTAKE_WEBHOOK_HOSTS: ${LONGTAKE_WEBHOOK_HOSTS:-}
      LONGTAKE_STREAMS: ${LONGTAKE_STREAMS:-}
      LONGTAKE_VOCABULARY: ${LONGTAKE_VOCABULARY:-}
      LONGTAKE_LLM_KEY: ${LONGTAKE_LLM_KEY:-}
      LONGTAKE_LLM_HEADERS: ${LONGTAKE_LLM_HEADERS:-}
      LONGTAKE_LLM_EXTRA_BODY: ${LONGTAKE_LLM_EXTRA_BODY:-}
      LONGTAKE_ASK_MAX_CALLS: ${LONGTAKE_ASK_MAX_CALLS:-}
      LONGTAKE_ASK_MAX_FRAMES: ${LONGTAKE_ASK_MAX_FRAMES:-}
      LONGTAKE_ASK_MAX_TOKENS: ${LONGTAKE_ASK_MAX_TOKENS:-}
      LONGTAKE_SUMMARY_MAX_CALLS: ${LONGTAKE_SUMMARY_MAX_CALLS:-}
    ports: ["127.0.0.1:8750:8750"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8750/healthz')"]

  ingest:
    <<: *role
    command: [worker, ingest, --host, 0.0.0.0, --port, "8751"]

  scan:
    <<: *role
    command: [worker, scan, --host, 0.0.0.0, --port, "8751"]

  hear:
    <<: *role
    command: [worker, hear, --host, 0.0.0.0, --port, "8751"]

  read:
    <<: *role
    command: [worker, read, --host, 0.0.0.0, --port, "8751"]

  # These two start only with `--profile people`.
  face:
    <<: *role
    profiles: [people]
    command: [worker, face, --host, 0.0.0.0, --port, "8751"]

  voice:
    <<: *role
    profiles: [people]
    command: [worker, voice, --host, 0.0.0.0, --port, "8751"]

  caption:
    <<: *role
    command: [worker, caption, --host, 0.0.0.0, --port, "8751"]
    environment: *endpoint-settings

  reduce:
    <<: *role
    command: [worker, reduce, --host, 0.0.0.0, --port, "8751"]

  watch:
    <<: *role
    command: [worker, watch, --host, 0.0.0.0, --port, "8751"]
    environment: *endpoint-settings

  # Every role waits for this one, so it alone builds the image.
  models:
    <<: *longtake
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        TORCH: ${TORCH-cpu}
    command: [models, pull]
    environment:
      <<: *model-settings
      HF_TOKEN: ${HF_TOKEN:-}

  kafka:
    <<: *service
    image: apache/kafka:4.0.2
    environment:
      CLUSTER_ID: bG9uZ3Rha2UtbG9jYWwtMQ
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data/log
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      # A topic made by accident would have one partition.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_HEAP_OPTS: -Xms256m -Xmx512m
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *check
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/9092"]

  qdrant:
    <<: *service
    image: qdrant/qdrant:v1.19.0
    environment:
      QDRANT__SERVICE__API_KEY: *qdrant-key
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes: ["qdrant:/qdrant/storage"]
    healthcheck:
      <<: *check
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/6333"]

  minio:
    <<: *service
    # A fork of MinIO, whose own images were withdrawn.
    image: &minio-image pgsty/silo:RELEASE.2026-09-16T00-00-00Z
    command: [server, /data]
    environment:
      MINIO_ROOT_USER: *s3-user
      MINIO_ROOT_PASSWORD: *s3-key
      MINIO_BROWSER: "off"
    volumes: ["archive:/data"]
    healthcheck:
      <<: *check
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9000/minio/health/cluster"]

  bucket:
    image: *minio-image
    entrypoint: [sh, -ec]
    command:
      - |
        mc alias set store http://minio:9000 "$$ACCESS_KEY" "$$SECRET_KEY"
        mc mb --ignore-existing store/longtake
    environment:
      ACCESS_KEY: *s3-user
      SECRET_KEY: *s3-key
    depends_on:
      minio: {condition: service_healthy}

volumes:
  archive:
  kafka:
  models:
  qdrant:
