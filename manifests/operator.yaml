# Generated from the chart's defaults by `make manifests`. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "resettle"
  name: resettle
  labels:
    app.kubernetes.io/name: resettle
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: resettle
  labels:
    app.kubernetes.io/name: resettle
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
  # The only way in which resettle removes a pod. It honours disruption budgets.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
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
  name: resettle
  labels:
    app.kubernetes.io/name: resettle
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: resettle}
subjects:
  - {kind: ServiceAccount, name: resettle, namespace: "resettle"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "resettle"
  name: resettle
  labels:
    app.kubernetes.io/name: resettle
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
  namespace: "resettle"
  name: resettle
  labels:
    app.kubernetes.io/name: resettle
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: resettle}
subjects:
  - {kind: ServiceAccount, name: resettle, namespace: "resettle"}
---
apiVersion: v1
kind: Service
metadata:
  namespace: "resettle"
  name: resettle
  labels:
    app.kubernetes.io/name: resettle
spec:
  clusterIP: None
  # A replica that cannot reach the API server is not ready, and its metrics matter most then.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: resettle
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "resettle"
  name: resettle
  labels:
    app.kubernetes.io/name: resettle
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: resettle
  template:
    metadata:
      labels:
        app.kubernetes.io/name: resettle
    spec:
      serviceAccountName: resettle
      # Time to hear the answer to an eviction that was just sent, record the run and release the Lease.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: resettle
          image: "resettle:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - operator
            - --listen=:8080
            - --log-format=text
            - --lease-duration=15s
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: resettle
              topologyKey: kubernetes.io/hostname
            weight: 100
