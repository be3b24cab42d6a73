# The real programs that deploy/ is checked against.
channels: [conda-forge]
dependencies:
  - docker-compose
  - etcd
  - kubernetes-client
  - kubernetes-server
  - prometheus
