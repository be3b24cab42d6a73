apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - autoscaler.yaml
  - disruption-budget.yaml
labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/name: reaxis
      app.kubernetes.io/component: server
