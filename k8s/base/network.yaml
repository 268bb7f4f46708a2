# Each server's own file opens the way to it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: default-deny
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dns
spec:
  podSelector: {}
  policyTypes: [Egress]
  egress:
    # To any address, since a node's own DNS cache is not a pod that can be selected.
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: api-clients
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: longtake, app.kubernetes.io/component: api}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {longtake-client: "true"}
      ports: [{port: 8750}]
---
# The usual ports of HTTP, HTTPS, RTSP and RTMP. The API tries a source before ingest reads it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-sources
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: longtake}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [api, ingest]}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}
      ports: [{port: 80}, {port: 443}, {port: 554}, {port: 1935}, {port: 8554}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-webhooks
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: longtake, app.kubernetes.io/component: watch}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}
      ports: [{port: 80}, {port: 443}]
---
# For model downloads, and for an endpoint on HTTPS.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-models
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: longtake}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [api, scan, hear, read, face, voice, caption, watch]}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 443}]
