apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: longtake-roles
  labels: {strimzi.io/cluster: longtake}
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls:
      - resource: {type: topic, name: longtake, patternType: prefix}
        operations: [Create, Describe, Alter, DescribeConfigs, Read, Write]
      - resource: {type: group, name: longtake, patternType: prefix}
        operations: [Read, Describe]
---
# KEDA reads offsets, and never a message.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: longtake-scaler
  labels: {strimzi.io/cluster: longtake}
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls:
      - {resource: {type: topic, name: longtake.scan, patternType: literal}, operations: [Describe]}
      - {resource: {type: group, name: longtake-scan, patternType: literal}, operations: [Describe]}
      - {resource: {type: topic, name: longtake.hear, patternType: literal}, operations: [Describe]}
      - {resource: {type: group, name: longtake-hear, patternType: literal}, operations: [Describe]}
      - {resource: {type: topic, name: longtake.read, patternType: literal}, operations: [Describe]}
      - {resource: {type: group, name: longtake-read, patternType: literal}, operations: [Describe]}
      - {resource: {type: topic, name: longtake.face, patternType: literal}, operations: [Describe]}
      - {resource: {type: group, name: longtake-face, patternType: literal}, operations: [Describe]}
      - {resource: {type: topic, name: longtake.voice, patternType: literal}, operations: [Describe]}
      - {resource: {type: group, name: longtake-voice, patternType: literal}, operations: [Describe]}
