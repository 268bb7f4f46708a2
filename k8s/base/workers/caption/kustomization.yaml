apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../template]
nameSuffix: -caption
labels:
  - {pairs: {app.kubernetes.io/component: caption}, includeSelectors: true}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/args/1, value: caption}
      - op: add
        path: /spec/template/spec/containers/0/resources
        value:
          requests: {cpu: "4", memory: 5Gi}
          limits: {memory: 7Gi}
      - op: add
        path: /spec/template/spec/containers/0/env
        value:
          - name: LONGTAKE_VLM_KEY
            valueFrom:
              secretKeyRef: {name: longtake-keys, key: vlm-key, optional: true}
          - name: LONGTAKE_VLM_HEADERS
            valueFrom:
              secretKeyRef: {name: longtake-keys, key: vlm-headers, optional: true}
