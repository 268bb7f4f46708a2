# Needs Strimzi 1.x, KEDA, the Prometheus Operator and a bucket. See docs/guides/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: longtake
resources:
  - ../../base
  - ../../qdrant
  - ../../monitoring
  - kafka.yaml
  - kafka-users.yaml
  - scaling.yaml
  - network.yaml
patches:
  - path: kafka-login.yaml
    target: {kind: Deployment}
  # KEDA sets their count, from zero.
  - target: {kind: Deployment, name: longtake-(face|voice)}
    patch: |
      - {op: remove, path: /spec/replicas}
configMapGenerator:
  - name: longtake-settings
    behavior: merge
    literals:
      - LONGTAKE_KAFKA_BROKERS=longtake-kafka-bootstrap:9093
      - LONGTAKE_KAFKA_REPLICAS=3
      - LONGTAKE_KAFKA_TLS=true
      - LONGTAKE_KAFKA_CA_FILE=/etc/longtake/kafka/ca.crt
      - LONGTAKE_KAFKA_USER=longtake-roles
      - LONGTAKE_KAFKA_MECHANISM=SCRAM-SHA-512
      # Not a legal bucket name, so that footage cannot reach a stranger's bucket by default.
      - LONGTAKE_ARCHIVE_URL=s3://YOUR_BUCKET/archive
      - AWS_REGION=us-east-1
