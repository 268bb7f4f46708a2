apiVersion: apps/v1
kind: Deployment
metadata:
  name: longtake-api
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: longtake, app.kubernetes.io/component: api}
  template:
    metadata:
      labels: {app.kubernetes.io/name: longtake, app.kubernetes.io/component: api}
    spec:
      containers:
        - name: longtake
          args: [serve, --host, 0.0.0.0, --port, "8750"]
          ports:
            - {name: http, containerPort: 8750}
          env:
            - name: LONGTAKE_TOKEN
              valueFrom:
                secretKeyRef: {name: longtake-keys, key: token}
            - name: LONGTAKE_READ_TOKEN
              valueFrom:
                secretKeyRef: {name: longtake-keys, key: read-token, optional: true}
            - name: LONGTAKE_VLM_KEY
              valueFrom:
                secretKeyRef: {name: longtake-keys, key: vlm-key, optional: true}
            - name: LONGTAKE_VLM_HEADERS
              valueFrom:
                secretKeyRef: {name: longtake-keys, key: vlm-headers, optional: true}
            - name: LONGTAKE_LLM_KEY
              valueFrom:
                secretKeyRef: {name: longtake-keys, key: llm-key, optional: true}
            - name: LONGTAKE_LLM_HEADERS
              valueFrom:
                secretKeyRef: {name: longtake-keys, key: llm-headers, optional: true}
            - name: LONGTAKE_STREAMS
              valueFrom:
                secretKeyRef: {name: longtake-keys, key: streams, optional: true}
            - name: LONGTAKE_VOCABULARY
              valueFrom:
                configMapKeyRef: {name: longtake-vocabulary, key: terms, optional: true}
          resources:
            requests: {cpu: "2", memory: 6Gi}
            # The reader takes 3 GB more while it is converted, which happens once.
            limits: {memory: 10Gi}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Requests keep coming until the Service has dropped this pod.
            preStop:
              sleep: {seconds: 5}
---
apiVersion: v1
kind: Service
metadata:
  name: longtake-api
spec:
  selector: {app.kubernetes.io/name: longtake, app.kubernetes.io/component: api}
  ports:
    - {name: http, port: 8750, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: longtake-api
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: longtake, app.kubernetes.io/component: api}
