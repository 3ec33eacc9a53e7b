# For a parent chart's `condition`. With false the chart installs nothing.
enabled: true

image:
  # No image is published. Build one from the Dockerfile, push it, and name it here.
  repository: ""
  # The chart's appVersion, unless set.
  tag: ""
  # sha256:... It decides which image runs, whatever the tag says.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Grants no right to evict, so that not even a policy with `dryRun: false` can move a pod.
reportOnly: false

# Each of these grants `patch`, with a ValidatingAdmissionPolicy that refuses every change but the ones named here.
# Run `resettle undo` before you turn one off, and after you uninstall.
surge:
  # On pods: to detach one from its ReplicaSet and put it back. Also grants reading HorizontalPodAutoscalers.
  # With it, every policy surges unless it has `surge: {enabled: false}`.
  enabled: false
steer:
  # On nodes: to set and remove the taint resettle.dev/steering:PreferNoSchedule.
  enabled: false

# A webhook that holds a drain's eviction of a workload's last Ready pod until its replacement is Ready.
# It fails open. It also grants what surge.enabled does, and the right to add the operator's certificate to the webhook.
drainGuard:
  enabled: false
  # How long a replacement must stay Ready before the original goes.
  settleTime: 10s
  # The longest that an eviction is held. For Cluster Autoscaler's drains it is at most 90s.
  timeout: 5m
  # Only pods in these namespaces are guarded. All are, unless it is set.
  namespaceSelector: {}
  # The port that the operator listens on. The API server must be able to reach it.
  port: 9443
  # For an operator outside the cluster: its address, as https://HOST:PORT, in place of the Service.
  url: ""

# DeschedulerPolicies, by name. Removing an entry, or uninstalling, deletes its policy with its runs.
policies: {}
#  nightly:
#    preset: zone-came-back                 # One of the files in presets/. Each is a dry run.
#    spec: {dryRun: false}                  # Merged over the preset's spec, or the whole spec.
#    without: [strategies.podAntiAffinity]  # Keys to take out after that.
#    labels: {}
#    annotations: {}
#    enabled: true

crds:
  # They are upgraded with the release. Uninstalling keeps them, and so the policies that you applied yourself.
  install: true

# One replica leads. More take over sooner when its node is lost. Unless set, there is one, or two with the drain guard.
replicas: null
# text or json.
logFormat: text
# How long a standby waits for a leader that has gone silent.
leaseDuration: 15s

# These suit up to 1,000 nodes and 30,000 pods. Allow more for larger clusters.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 1Gi

priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: resettle
podAnnotations: {}
# Any but app.kubernetes.io/name, which the Deployment and the Service select by.
podLabels: {}

# Merged over runAsNonRoot: true and the seccomp profile RuntimeDefault.
podSecurityContext: {}
# Merged over allowPrivilegeEscalation: false, readOnlyRootFilesystem: true and capabilities.drop: [ALL].
securityContext: {}

# As a pod's env, volumes and volumeMounts.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

serviceAccount:
  annotations: {}

# These two need the Prometheus Operator's CRDs. `labels` are what your Prometheus selects them by.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
