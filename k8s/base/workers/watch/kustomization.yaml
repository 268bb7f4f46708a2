apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../template]
nameSuffix: -watch
labels:
  - {pairs: {app.kubernetes.io/component: watch}, includeSelectors: true}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/args/1, value: watch}
      # It loads the local vision model only for a question watch.
      - op: add
        path: /spec/template/spec/containers/0/resources
        value:
          requests: {cpu: "1", memory: 512Mi}
          limits: {memory: 5Gi}
      - op: add
        path: /spec/template/spec/containers/0/env
        value:
          - name: LONGTAKE_VLM_KEY
            valueFrom:
              secretKeyRef: {name: longtake-keys, key: vlm-key, optional: true}
          - name: LONGTAKE_VLM_HEADERS
            valueFrom:
              secretKeyRef: {name: longtake-keys, key: vlm-headers, optional: true}
      - {op: add, path: /spec/replicas, value: 2}
