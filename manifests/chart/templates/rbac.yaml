{{- if .Values.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "resettle.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "resettle.clusterMetadata" . | nindent 2 }}
rules:
  # To predict where a replacement will run.
  - apiGroups: [""]
    resources:
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - resourcequotas
      - services
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [get, list, watch]
  - apiGroups: [metrics.k8s.io]
    resources: [nodes, pods]
    verbs: [list]
  {{- if not .Values.reportOnly }}
  # The only way in which resettle removes a pod. It honours disruption budgets.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  {{- end }}
  # To say what was done, and to learn why a pod cannot be created or that an autoscaler adds a node.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch, list]
  - apiGroups: [resettle.dev]
    resources: [deschedulerpolicies]
    verbs: [get, list, watch]
  - apiGroups: [resettle.dev]
    resources: [deschedulerpolicies/status]
    verbs: [update]
  - apiGroups: [resettle.dev]
    resources: [deschedulerruns]
    verbs: [get, list, create, delete]
  - apiGroups: [resettle.dev]
    resources: [podmoves]
    verbs: [list, create, patch, delete]
  # To take over the moves that `resettle run` recorded in kube-system before the installation.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [resettle-run]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: resettle-view
  labels:
    app.kubernetes.io/name: resettle
    # The roles edit and admin take their rules from view, so they can read moves too, and cannot write them.
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [resettle.dev]
    resources: [podmoves]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "resettle.clusterMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: resettle}
subjects:
  - {kind: ServiceAccount, name: resettle, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "resettle.metadata" . | nindent 2 }}
rules:
  # To elect a leader, and to take turns with other live runs. RBAC cannot tie `create` to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [resettle, resettle-run]
    verbs: [get, update]
  # To take over what an earlier release remembered, and to empty that ConfigMap.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [resettle-memory]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "resettle.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: resettle}
subjects:
  - {kind: ServiceAccount, name: resettle, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
