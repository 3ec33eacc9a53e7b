#!/bin/sh
# Checks one real move on a throwaway cluster that has resettle running and nodes in the zones a, b and c.
# It cordons zone c while three spread replicas start, and then has resettle move one of them there.
set -eu
kubeconfig=${1:?usage: check-move.sh KUBECONFIG}
k() { kubectl --kubeconfig "$kubeconfig" "$@"; }
zone_c=topology.kubernetes.io/zone=c

k cordon --selector $zone_c
k apply --filename - <<'YAML'
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: "registry.k8s.io/pause:3.10"}]
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          labelSelector: {matchLabels: {app: web}}
YAML
k rollout status deployment/web --namespace default --timeout 3m
k uncordon --selector $zone_c
k wait nodes --selector $zone_c --for 'jsonpath={.status.conditions[?(@.type=="Ready")].status}=True' --timeout 1m
sleep 2 # The cordon's taint is taken off by a controller.

k apply --filename - <<'YAML'
apiVersion: resettle.dev/v1alpha1
kind: DeschedulerPolicy
metadata:
  name: check
  annotations: {resettle.dev/run-now: "1"}
spec:
  dryRun: false
  strategies: {topologySpread: {}}
  scope: {namespaces: {include: [default]}}
  protect: {minPodAge: 0s}
YAML
k wait deschedulerpolicy/check --for condition=LastRunSucceeded --timeout 3m
k get deschedulerpolicy/check

node=$(k get nodes --selector $zone_c --output 'jsonpath={.items[0].metadata.name}')
moved=$(k get pods --namespace default --selector app=web --field-selector "spec.nodeName=$node" --output name)
[ -n "$moved" ] || { echo "No pod has moved to zone c." >&2; exit 1; }
echo "$moved now runs in zone c."
