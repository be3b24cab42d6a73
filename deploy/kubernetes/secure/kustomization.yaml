# The base with TLS and a token, from the Secrets reaxis-tls and reaxis-token.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - path: deployment.yaml
