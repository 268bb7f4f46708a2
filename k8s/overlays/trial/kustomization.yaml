# Everything on one node, with no operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: longtake
resources:
  - ../../base
  - ../../qdrant
  - kafka.yaml
  - minio.yaml
replicas:
  - {name: longtake-api, count: 1}
  - {name: longtake-ingest, count: 1}
  - {name: longtake-reduce, count: 1}
  - {name: longtake-watch, count: 1}
patches:
  - path: small.yaml
  # The node has no room for a second copy of a model.
  - target: {kind: Deployment, name: longtake-(api|scan|hear|read|face|voice|caption|watch)}
    patch: |
      - {op: replace, path: /spec/strategy/rollingUpdate, value: {maxSurge: 0, maxUnavailable: 1}}
  # Requests that fit 4 cores and 16 GB.
  - target: {kind: Deployment, name: longtake-api}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 500m}
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/memory, value: 3Gi}
  - target: {kind: Deployment, name: longtake-(scan|caption)}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 750m}
  - target: {kind: Deployment, name: longtake-(hear|read|face|voice)}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 200m}
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/memory, value: 1536Mi}
  - target: {kind: Deployment, name: longtake-ingest}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 100m}
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/ephemeral-storage, value: 2Gi}
  - target: {kind: Deployment, name: longtake-(reduce|watch)}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 50m}
configMapGenerator:
  - name: longtake-settings
    behavior: merge
    literals:
      - LONGTAKE_KAFKA_BROKERS=kafka:9092
      - LONGTAKE_ARCHIVE_URL=s3://longtake/archive
      - LONGTAKE_SPOOL_GIGABYTES=1
      - AWS_ENDPOINT_URL=http://minio:9000
      - AWS_REGION=us-east-1
