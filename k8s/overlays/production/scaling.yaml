# A list, since an anchor does not reach from one document to the next.
apiVersion: v1
kind: List
items:
  - apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    metadata:
      name: longtake-scan
    spec:
      scaleTargetRef: {name: longtake-scan}
      <<: &bounds
        # Not KEDA's default of zero: a live stream would wait for a model to load.
        minReplicaCount: 1
        # A replica beyond the number of partitions would idle.
        maxReplicaCount: 12
        advanced:
          horizontalPodAutoscalerConfig:
            # Every change of count rebalances the group.
            behavior:
              scaleUp: {stabilizationWindowSeconds: 60}
              scaleDown: {stabilizationWindowSeconds: 600}
      triggers:
        - type: kafka
          authenticationRef: {name: longtake-scaler}
          metadata:
            topic: longtake.scan
            consumerGroup: longtake-scan
            <<: &lag
              # With its namespace, since KEDA connects from another.
              bootstrapServers: longtake-kafka-bootstrap.longtake.svc:9093
              # A stream has at most 16 jobs out at a stage, so one file asks for four workers.
              lagThreshold: "4"
              # The default would not count a partition that has no committed offset yet.
              offsetResetPolicy: earliest
              # The default, 1.0.0, is older than any client that Kafka 4 supports.
              version: 3.6.0
              sasl: scram_sha512
              tls: enable

  - apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    metadata:
      name: longtake-hear
    spec:
      scaleTargetRef: {name: longtake-hear}
      <<: *bounds
      triggers:
        - type: kafka
          authenticationRef: {name: longtake-scaler}
          metadata: {<<: *lag, topic: longtake.hear, consumerGroup: longtake-hear}

  - apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    metadata:
      name: longtake-read
    spec:
      scaleTargetRef: {name: longtake-read}
      <<: *bounds
      triggers:
        - type: kafka
          authenticationRef: {name: longtake-scaler}
          metadata: {<<: *lag, topic: longtake.read, consumerGroup: longtake-read}

  # These two have no pod until a stream has `people` on.
  - apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    metadata:
      name: longtake-face
    spec:
      scaleTargetRef: {name: longtake-face}
      <<: *bounds
      minReplicaCount: 0
      triggers:
        - type: kafka
          authenticationRef: {name: longtake-scaler}
          metadata: {<<: *lag, topic: longtake.face, consumerGroup: longtake-face}

  - apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    metadata:
      name: longtake-voice
    spec:
      scaleTargetRef: {name: longtake-voice}
      <<: *bounds
      minReplicaCount: 0
      triggers:
        - type: kafka
          authenticationRef: {name: longtake-scaler}
          metadata: {<<: *lag, topic: longtake.voice, consumerGroup: longtake-voice}

  - apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    metadata:
      name: longtake-caption
    spec:
      scaleTargetRef: {name: longtake-caption}
      <<: *bounds
      triggers:
        # Not lag: the reducer holds the backlog, and releases only what the workers can take.
        - type: prometheus
          metadata:
            serverAddress: http://prometheus-operated.monitoring.svc:9090
            # More workers cannot help a stream that waits. An idle API gives 0, a lost one nothing.
            query: >-
              sum(max by (stream) (longtake_backlog_seconds{stage="caption"})
              unless on (stream) longtake_stream_state{state="waiting"} == 1)
              or 0 * max(up{job="longtake", component="api"} == 1)
            # So that losing the metric keeps the replicas as they are.
            ignoreNullValues: "false"
            threshold: "120"
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: longtake-scaler
spec:
  configMapTargetRef:
    - {parameter: username, name: longtake-scaler, key: username}
  secretTargetRef:
    - {parameter: password, name: longtake-scaler, key: password}
    - {parameter: ca, name: longtake-cluster-ca-cert, key: ca.crt}
---
# Strimzi's Secret for a user holds no user name.
apiVersion: v1
kind: ConfigMap
metadata:
  name: longtake-scaler
data:
  username: longtake-scaler
