apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: reaxis
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: reaxis
      app.kubernetes.io/component: server
