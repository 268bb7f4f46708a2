apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../template]
nameSuffix: -hear
labels:
  - {pairs: {app.kubernetes.io/component: hear}, includeSelectors: true}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/args/1, value: hear}
      - op: add
        path: /spec/template/spec/containers/0/resources
        value:
          # It makes one call at a time, which would leave a second core idle.
          requests: {cpu: "1", memory: 2Gi}
          limits: {memory: 3Gi}
