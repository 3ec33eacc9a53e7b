# The cluster for `make kind`: one worker in each of three zones.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes:
  - role: control-plane
  - {role: worker, labels: {topology.kubernetes.io/zone: a}}
  - {role: worker, labels: {topology.kubernetes.io/zone: b}}
  - {role: worker, labels: {topology.kubernetes.io/zone: c}}
