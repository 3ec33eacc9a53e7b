apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "resettle.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: resettle
  template:
    metadata:
      labels:
        app.kubernetes.io/name: resettle
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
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
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - operator
            - --listen=:8080
            - --log-format={{ .Values.logFormat }}
            - --lease-duration={{ .Values.leaseDuration }}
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
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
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
