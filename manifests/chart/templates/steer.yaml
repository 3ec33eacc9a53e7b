{{- define "resettle.steerRules" -}}
variables:
  - name: taints
    expression: object.spec.?taints.orValue([])
  - name: oldTaints
    expression: oldObject.spec.?taints.orValue([])
validations:
  - message: resettle may change nothing in a node's spec but its own taint.
    reason: Forbidden
    expression: |-
      {{- include "resettle.sameBut" (dict "new" "dyn(object.spec)" "old" "dyn(oldObject.spec)" "but" (list "taints")) | nindent 6 }}
  # The API server rewrites managedFields with each patch.
  - message: resettle may not change a node's labels, annotations or other metadata.
    reason: Forbidden
    expression: |-
      {{- include "resettle.sameBut" (dict "new" "dyn(object.metadata)" "old" "dyn(oldObject.metadata)" "but" (list "managedFields")) | nindent 6 }}
  - message: The taint resettle.dev/steering must have the effect PreferNoSchedule, and a time in seconds as its value.
    reason: Forbidden
    expression: |-
      variables.taints.all(taint,
        taint.key != "resettle.dev/steering" ||
        taint in variables.oldTaints ||
        taint.effect == "PreferNoSchedule" && taint.?value.orValue("").matches("^[0-9]+$") && !has(taint.timeAdded))
  - message: resettle may not add, change or remove any taint but resettle.dev/steering:PreferNoSchedule.
    reason: Forbidden
    expression: |-
      variables.taints.filter(taint, taint.key != "resettle.dev/steering" || taint.effect != "PreferNoSchedule") ==
      variables.oldTaints.filter(taint, taint.key != "resettle.dev/steering" || taint.effect != "PreferNoSchedule")
{{- end }}

{{- if and .Values.enabled .Values.steer.enabled }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "resettle.featureMetadata" "steer" | nindent 2 }}
rules:
  # To set and remove one soft taint. The policy resettle-steer refuses every other change.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
---
{{ include "resettle.confinedBinding" (dict "root" . "feature" "steer" "resource" "nodes") }}
{{- end }}
