apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - autoscaler.yaml
  - disruption-budget.yaml
# The ConfigMap's name ends in a hash of its files, so a change to them rolls the pods.
configMapGenerator:
  - name: reaxis-pipelines
    files:
      - pipelines/top5.chain
labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/name: reaxis
      app.kubernetes.io/component: server
