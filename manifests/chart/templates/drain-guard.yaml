{{- define "resettle.drain-guardRules" -}}
validations:
  # The API server rewrites these two with each patch.
  - message: resettle may not change its webhook's labels, annotations or other metadata.
    reason: Forbidden
    expression: |-
      {{- include "resettle.sameBut" (dict "new" "dyn(object.metadata)" "old" "dyn(oldObject.metadata)" "but" (list "managedFields" "generation")) | nindent 6 }}
  - message: resettle may not add or remove a webhook.
    reason: Forbidden
    expression: size(object.?webhooks.orValue([])) == 1 && size(oldObject.?webhooks.orValue([])) == 1
  - message: resettle may not change what its webhook is asked about.
    reason: Forbidden
    expression: |-
      {{- include "resettle.sameBut" (dict "new" "dyn(object.webhooks[0])" "old" "dyn(oldObject.webhooks[0])" "but" (list "clientConfig")) | nindent 6 }}
  - message: resettle may change nothing in its webhook's clientConfig but the caBundle.
    reason: Forbidden
    expression: |-
      {{- include "resettle.sameBut" (dict "new" "dyn(object.webhooks[0].clientConfig)" "old" "dyn(oldObject.webhooks[0].clientConfig)" "but" (list "caBundle")) | nindent 6 }}
{{- end }}

{{- if and .Values.enabled .Values.drainGuard.enabled }}
{{- $guard := .Values.drainGuard }}
{{- if .Values.reportOnly }}
{{- fail "reportOnly and drainGuard.enabled cannot both be true: reportOnly grants no right to move a pod. Turn one of them off." }}
{{- end }}
{{- if not $guard.url }}
apiVersion: v1
kind: Service
metadata:
  namespace: {{ .Release.Namespace | quote }}
  {{- include "resettle.featureMetadata" "drain-guard" | nindent 2 }}
spec:
  selector:
    app.kubernetes.io/name: resettle
  ports:
    - {name: https, port: 443, targetPort: drain-guard}
---
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "resettle.featureMetadata" "drain-guard" | nindent 2 }}
webhooks:
  - name: drain-guard.resettle.dev
    # Each replica adds its own certificate to the caBundle.
    clientConfig:
      {{- if $guard.url }}
      url: {{ quote $guard.url }}
      {{- else }}
      service: {namespace: {{ .Release.Namespace | quote }}, name: resettle-drain-guard}
      {{- end }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE]}
    {{- with $guard.namespaceSelector }}
    namespaceSelector:
      {{- toYaml . | nindent 6 }}
    {{- end }}
    # A guard that is down must not keep a node from being drained.
    failurePolicy: Ignore
    timeoutSeconds: 3
    sideEffects: NoneOnDryRun
    admissionReviewVersions: [v1]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "resettle.featureMetadata" "drain-guard" | nindent 2 }}
rules:
  # To add its certificate to its webhook. The policy resettle-drain-guard refuses every other change.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [resettle-drain-guard]
    verbs: [get, patch]
  # To learn of the evictions that another replica has begun to hold.
  - apiGroups: [resettle.dev]
    resources: [podmoves]
    verbs: [watch]
---
{{ include "resettle.confinedBinding" (dict "root" . "feature" "drain-guard" "group" "admissionregistration.k8s.io" "resource" "validatingwebhookconfigurations") }}
{{- end }}
