{{- /* Not in crds/, which Helm never upgrades. */}}
{{- if and .Values.enabled .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{- $definition := $.Files.Get $path | fromYaml }}
{{- $_ := set $definition.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{- include "resettle.keepUnderArgo" $definition.metadata.annotations }}
---
{{ toYaml $definition }}
{{- end }}
{{- end }}
