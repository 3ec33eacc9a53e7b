{{/*
Names are fixed, so that Helm refuses a second release: it would have a Lease of its own, and its runs could overlap.
*/}}
{{- define "resettle.clusterMetadata" -}}
name: resettle
labels:
  app.kubernetes.io/name: resettle
{{- end }}

{{- define "resettle.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
{{ include "resettle.clusterMetadata" . }}
{{- end }}
