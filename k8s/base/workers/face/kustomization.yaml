apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../template]
nameSuffix: -face
labels:
  - {pairs: {app.kubernetes.io/component: face}, includeSelectors: true}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/args/1, value: face}
      # Only streams with `people` on need it.
      - {op: add, path: /spec/replicas, value: 0}
      - op: add
        path: /spec/template/spec/containers/0/resources
        value:
          requests: {cpu: "1", memory: 1Gi}
          limits: {memory: 2Gi}
