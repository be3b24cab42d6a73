#!/usr/bin/env bash
# Checks deploy/ against the real Compose, kube-apiserver and Prometheus, all on loopback. No
# container starts: the server and the example steps run here, with the settings of those files.
# Usage: tests/system/deploy.sh [compose|kubernetes]...
set -euo pipefail
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
need build test system
"$ROOT/dev" build reaxis reaxis-server
PATH=$ROOT/build/bin:$PATH
use_conda deploy
cd "$SCRATCH"

free_port() {
  "$(system_python)" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# serve_with NAME=VALUE...: a container's environment, but for the addresses.
serve_with() {
  METRICS=127.0.0.1:$(free_port)
  start_server env "$@" reaxis-server --listen 127.0.0.1:0 --kserve-listen 127.0.0.1:0 \
    --metrics-listen "$METRICS"
}

# holds QUERY: Prometheus finds a series for it.
holds() {
  curl --silent --noproxy '*' --data-urlencode "query=$1" "http://$prometheus/api/v1/query" |
    jq --exit-status --null-input 'input.data.result != []' &>/dev/null
}

# mounted SERVICE PATH: the folder that Compose would mount there.
mounted() { jq -r ".services.$1.volumes[] | select(.target == \"$2\").source" compose.json; }

check_compose() {
  local settings
  docker-compose --file "$ROOT/deploy/compose.yaml" --profile metrics config --format json >compose.json
  mapfile -t settings < <(jq -r '.services.server.environment | to_entries[] | "\(.key)=\(.value)"' compose.json)
  serve_with "${settings[@]//=\/pipelines/=$(mounted server /pipelines)}"
  expect_text '[1,3,224,224]' env --chdir "$(mounted step /samples)" REAXIS_SERVER="$ADDRESS" \
    sh -c "$(jq -r '.services.step.command[0]' compose.json)"

  prometheus=127.0.0.1:$(free_port)
  sed "s/server:9090/$METRICS/" "$ROOT/deploy/prometheus.yml" >prometheus.yml
  prometheus --web.listen-address "$prometheus" --log.level warn &
  eventually 120 holds 'reaxis_pipeline_calls_total{pipeline="classify", code="OK"} == 1'
  holds 'reaxis_compute_seconds_count == 1' || fail "Prometheus has no time for the call"
  stop_server
  say "the Compose file is valid, its step runs, and Prometheus scrapes the call"
}

# kubectl sees no cluster but the one started here.
start_cluster() {
  local etcd peer port token
  etcd=http://127.0.0.1:$(free_port) peer=http://127.0.0.1:$(free_port) port=$(free_port)
  token=$(openssl rand -hex 16)
  etcd --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
    --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" \
    --initial-cluster "default=$peer" &>etcd.log &
  openssl req -x509 -newkey rsa:2048 -noenc -keyout tls.key -out tls.crt -subj /CN=test \
    -addext subjectAltName=IP:127.0.0.1 2>/dev/null
  echo "$token,admin,admin,system:masters" >tokens.csv
  kube-apiserver --etcd-servers "$etcd" --bind-address 127.0.0.1 --secure-port "$port" \
    --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
    --tls-cert-file tls.crt --tls-private-key-file tls.key --token-auth-file tokens.csv \
    --service-account-issuer test --service-account-key-file tls.key \
    --service-account-signing-key-file tls.key &>apiserver.log &
  export KUBECONFIG=$SCRATCH/kubeconfig KUBECACHEDIR=$SCRATCH/kubecache
  kubectl config set-cluster test --server "https://127.0.0.1:$port" --certificate-authority tls.crt
  kubectl config set-credentials admin --token "$token"
  kubectl config set-context test --cluster test --user admin --namespace test
  kubectl config use-context test
  eventually 300 cluster_is_ready
}

cluster_is_ready() { kubectl get --raw /readyz &>/dev/null; }

pod() { kubectl get "$1" --output json | jq -r ".spec.template.spec.containers[0] | $2"; }

check_kubernetes() {
  local folder settings step map
  start_cluster
  kubectl create namespace test
  # A workload whose pods break the restricted standard now draws a warning.
  kubectl label namespace test pod-security.kubernetes.io/warn=restricted
  kubectl --warnings-as-errors create deployment lax --image reaxis --dry-run=server &>lax.log || true
  grep -q 'would violate PodSecurity' lax.log || fail "the cluster accepts an unrestricted pod"
  for folder in base job secure; do
    kubectl --warnings-as-errors apply --validate=strict --kustomize "$ROOT/deploy/kubernetes/$folder"
  done

  mkdir tls token pipelines
  map=$(kubectl get deployment/reaxis --output 'jsonpath={..volumes[*].configMap.name}')
  kubectl get configmap "$map" --output 'jsonpath={.data.top5\.chain}' >pipelines/top5.chain
  cp tls.crt tls.key tls
  openssl rand -hex 16 >token/token
  mapfile -t settings < <(pod deployment/reaxis '.env[] | "\(.name)=\(.value)"')
  serve_with "${settings[@]//\/etc\/reaxis/$SCRATCH}"
  step=$(pod job/reaxis-example '.args[0]')
  expect_text '[1,3,5,4,2]' env REAXIS_SERVER="$ADDRESS" \
    sh -c "$step --tls-ca tls.crt --token-file token/token"
  ! REAXIS_SERVER=$ADDRESS sh -c "$step --tls-ca tls.crt" || fail "the overlay asks for no token"
  stop_server
  say "$(kube-apiserver --version) accepts the manifests, and the Job's step runs with TLS and a token"
}

(($#)) || set -- compose kubernetes
for part; do "check_$part"; done
