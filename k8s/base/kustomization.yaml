# The API and the workers. An overlay adds Kafka, S3 and Qdrant, and the settings that name them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: longtake
resources:
  - namespace.yaml
  - models.yaml
  - api.yaml
  - workers/ingest
  - workers/scan
  - workers/hear
  - workers/read
  - workers/face
  - workers/voice
  - workers/caption
  - workers/reduce
  - workers/watch
  - network.yaml
patches:
  - path: every-role.yaml
    target: {kind: Deployment}
  - path: model-users.yaml
    target: {kind: Deployment, name: longtake-(api|scan|hear|read|face|voice|caption|watch)}
configMapGenerator:
  # One map for all roles, since their model settings must agree.
  - name: longtake-settings
    literals:
      - HOME=/tmp
      - HF_HOME=/models
      - LONGTAKE_HOME=/var/lib/longtake
      - LONGTAKE_QDRANT_URL=http://qdrant:6333
      - LONGTAKE_KAFKA_PARTITIONS=12
      - LONGTAKE_SPOOL_GIGABYTES=10
      - LONGTAKE_SERVER_NAMES=["longtake-api","longtake-api.longtake","longtake-api.longtake.svc","longtake-api.longtake.svc.cluster.local"]
