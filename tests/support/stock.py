"""Workloads in the shapes that common software has, all on the node a1."""

CRITICAL = {"priorityClassName": "system-cluster-critical"}
OPERATOR = {"labels": {"app.kubernetes.io/name": "resettle"}}
STOCK = {
    "shop": {"at": ["a1"], "age": 5},
    "guarded": {"at": ["a1"], "budgets": [{"minAvailable": 1}]},
    "adapter": {"at": ["a1", "a1"], "budgets": [{"minAvailable": 1}], "emptyDirs": {"tmp": "/tmp"}},
    "coredns": {"at": ["a1", "a1"], "namespace": "kube-system", "spec": CRITICAL},
    "operator": {"at": ["a1"], **OPERATOR},
    "exporter": {"at": ["a1"], "kind": "DaemonSet"},
}
