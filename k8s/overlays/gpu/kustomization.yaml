# Production, with vLLM for captions and answers, and SCAN on a GPU. HEAR and READ stay on CPUs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: longtake
resources:
  - ../production
  - vllm.yaml
patches:
  - path: roles.yaml
configMapGenerator:
  - name: longtake-settings
    behavior: merge
    literals:
      - LONGTAKE_VLM_URL=http://vllm:8000/v1
      - LONGTAKE_VLM_MODEL=Qwen/Qwen3-VL-8B-Instruct
