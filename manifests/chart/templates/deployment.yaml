{{- if .Values.enabled }}
{{- $guard := .Values.drainGuard }}
{{- $podSecurity := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- $security := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
{{- include "resettle.merge" (dict "into" $podSecurity "from" .Values.podSecurityContext) }}
{{- include "resettle.merge" (dict "into" $security "from" .Values.securityContext) }}
{{- /* With drainGuard.url and no image, the operator runs outside the cluster. */}}
{{- if or .Values.image.repository (not (and $guard.enabled $guard.url)) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "resettle.metadata" . | nindent 2 }}
  {{- if include "resettle.policiesNeedHooks" . }}
  annotations:
    resettle.dev/policies-made-by-hooks: "true"
  {{- end }}
spec:
  replicas: {{ kindIs "invalid" .Values.replicas | ternary (ternary 2 1 $guard.enabled) .Values.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: resettle
  template:
    metadata:
      labels:
        app.kubernetes.io/name: resettle
        {{- with omit (.Values.podLabels | default dict) "app.kubernetes.io/name" }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: resettle
      # Time to hear the answer to an eviction that was just sent, record the run and release the Lease.
      terminationGracePeriodSeconds: 60
      securityContext:
        {{- toYaml $podSecurity | nindent 8 }}
      containers:
        - name: resettle
          image: {{ include "resettle.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - operator
            - --listen=:8080
            - --log-format={{ .Values.logFormat }}
            - --lease-duration={{ .Values.leaseDuration }}
            {{- if $guard.enabled }}
            - --drain-guard=:{{ $guard.port }}
            - --drain-settle-time={{ $guard.settleTime }}
            - --drain-timeout={{ $guard.timeout }}
            {{- end }}
          {{- if or $guard.enabled .Values.extraEnv }}
          env:
            {{- if $guard.enabled }}
            # The guard's key stays in memory. An emptyDir would make every drain ask about its data.
            - {name: TMPDIR, value: /dev/shm}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
          ports:
            - name: http
              containerPort: 8080
          {{- if $guard.enabled }}
            - name: drain-guard
              containerPort: {{ $guard.port }}
          # The API server goes on sending requests for a moment, and lets an eviction through if nothing answers.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- end }}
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
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml $security | nindent 12 }}
          {{- with .Values.extraVolumeMounts }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with .Values.extraVolumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "resettle.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  # A replica that cannot reach the API server is not ready, and its metrics matter most then.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: resettle
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- end }}
