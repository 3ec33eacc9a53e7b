{{/* The DeschedulerPolicies that the values ask for, by name, as JSON. */}}
{{- define "resettle.policies" -}}
{{- $policies := dict }}
{{- range $name := include "resettle.policyNames" . | fromJsonArray }}
  {{- $entry := get $.Values.policies $name }}
  {{- $spec := include "resettle.policySpec" (dict "root" $ "entry" $entry "path" (printf "policies.%s" $name)) | fromJson }}
  {{- $labels := dict "app.kubernetes.io/name" "resettle" }}
  {{- /* Argo CD applies the policy after the CRD and the operator, and does not need the CRD for its dry run. */}}
  {{- $annotations := dict "argocd.argoproj.io/sync-wave" "1" "argocd.argoproj.io/sync-options" "SkipDryRunOnMissingResource=true" }}
  {{- include "resettle.merge" (dict "into" $labels "from" $entry.labels) }}
  {{- include "resettle.merge" (dict "into" $annotations "from" $entry.annotations) }}
  {{- /* It tells the chart's policies from those of a parent chart, and shows whether an entry has changed. */}}
  {{- $_ := set $annotations "resettle.dev/values-checksum" (list $spec $labels $annotations | toJson | sha256sum | trunc 16) }}
  {{- include "resettle.keepUnderArgo" $annotations }}
  {{- $metadata := dict "name" $name "labels" $labels "annotations" $annotations }}
  {{- $_ := set $policies $name (dict "apiVersion" "resettle.dev/v1alpha1" "kind" "DeschedulerPolicy" "metadata" $metadata "spec" $spec) }}
{{- end }}
{{- toJson $policies }}
{{- end }}

{{/* The names of the entries that are on, as JSON. */}}
{{- define "resettle.policyNames" -}}
{{- $names := list }}
{{- range $name, $entry := .Values.policies }}
  {{- if and $.Values.enabled (kindIs "map" $entry) (ne (toString ($entry).enabled) "false") }}
    {{- $names = append $names $name }}
  {{- end }}
{{- end }}
{{- toJson $names }}
{{- end }}

{{/* The checked spec of an `entry`, as JSON. Also takes `root`, and the entry's `path` for messages. */}}
{{- define "resettle.policySpec" -}}
{{- if not (or .entry.preset .entry.spec) }}
  {{- fail (printf "%s needs a preset, a spec or both." .path) }}
{{- end }}
{{- $spec := dict }}
{{- if .entry.preset }}
  {{- $spec = (include "resettle.preset" . | fromYaml).spec }}
{{- end }}
{{- $path := printf "%s.spec" .path }}
{{- include "resettle.refuseIdleNulls" (dict "preset" $spec "given" .entry.spec "path" $path) }}
{{- include "resettle.merge" (dict "into" $spec "from" .entry.spec) }}
{{- range .entry.without }}
  {{- include "resettle.removeKey" (dict "from" $spec "key" . "path" $.path) }}
{{- end }}
{{- $definition := .root.Files.Get "definitions/deschedulerpolicies.yaml" | fromYaml }}
{{- $schema := (first $definition.spec.versions).schema.openAPIV3Schema.properties.spec }}
{{- include "resettle.refuseUnknownFields" (dict "schema" $schema "value" $spec "path" $path) }}
{{- include "resettle.refuseMissingRights" (dict "values" .root.Values "spec" $spec "path" .path) }}
{{- toJson $spec }}
{{- end }}

{{- define "resettle.preset" -}}
{{- $presets := dict }}
{{- range $file, $_ := .root.Files.Glob "presets/*.yaml" }}
  {{- $_ := set $presets (base $file | trimSuffix ".yaml") $file }}
{{- end }}
{{- if not (hasKey $presets .entry.preset) }}
  {{- fail (printf "%s.preset: there is no preset %q. The presets are %s." .path .entry.preset (keys $presets | sortAlpha | join ", ")) }}
{{- end }}
{{- .root.Files.Get (get $presets .entry.preset) }}
{{- end }}

{{/* In a policy's file `nodeTaints:` turns a strategy on, and dropping `tier:` from a selector would widen it. */}}
{{- define "resettle.refuseIdleNulls" -}}
{{- range $key, $value := .given }}
  {{- $path := printf "%s.%s" $.path $key }}
  {{- $inPreset := get $.preset $key }}
  {{- if kindIs "map" $value }}
    {{- include "resettle.refuseIdleNulls" (dict "preset" (ternary $inPreset dict (kindIs "map" $inPreset)) "given" $value "path" $path) }}
  {{- else if and (kindIs "invalid" $value) (not (hasKey $.preset $key)) }}
    {{- fail (printf "%s has no value, and is not a key of a preset to remove. Give it a value ({} turns a strategy on), or list it in `without`." $path) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Removes a `key` such as limits.perRun `from` a spec, in place. */}}
{{- define "resettle.removeKey" -}}
{{- $parent := dict }}
{{- $value := .from }}
{{- $steps := splitList "." .key }}
{{- range $steps }}
  {{- if not (and (kindIs "map" $value) (hasKey $value .)) }}
    {{- fail (printf "%s.without: the spec has no %s." $.path $.key) }}
  {{- end }}
  {{- $parent = $value }}
  {{- $value = get $value . }}
{{- end }}
{{- $_ := unset $parent (last $steps) }}
{{- end }}

{{/* Helm 3 lets the API server drop a field that the CRD lacks, and a misspelt limit would then be no limit. */}}
{{- define "resettle.refuseUnknownFields" -}}
{{- if and (kindIs "map" .value) .schema.properties }}
  {{- range $key, $value := .value }}
    {{- $path := printf "%s.%s" $.path $key }}
    {{- if not (hasKey $.schema.properties $key) }}
      {{- fail (printf "%s is not a field of a policy. The fields there are %s." $path (keys $.schema.properties | sortAlpha | join ", ")) }}
    {{- end }}
    {{- include "resettle.refuseUnknownFields" (dict "schema" (get $.schema.properties $key) "value" $value "path" $path) }}
  {{- end }}
{{- else if and (kindIs "slice" .value) .schema.items }}
  {{- range $index, $value := .value }}
    {{- include "resettle.refuseUnknownFields" (dict "schema" $.schema.items "value" $value "path" (printf "%s[%d]" $.path $index)) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Every run of such a policy would fail. reportOnly is let through, since it is a way to stop all moves. */}}
{{- define "resettle.refuseMissingRights" -}}
{{- if and (eq (toString .spec.dryRun) "false") (not .spec.suspend) (not .values.reportOnly) }}
  {{- range $feature := list "surge" "steer" }}
    {{- $settings := get $.spec $feature }}
    {{- $granted := (get $.values $feature).enabled }}
    {{- if and (kindIs "map" $settings) $settings.enabled (not $granted) }}
      {{- fail (printf "%s is live and has %s on, but the chart does not grant the right. Set %s.enabled=true, or turn it off in the policy." $.path $feature $feature) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Whether there are policies to install on a cluster that lacks their CRD. `helm template` sees no cluster. */}}
{{- define "resettle.policiesNeedHooks" -}}
{{- if and (include "resettle.policyNames" . | fromJsonArray) (not (include "resettle.policiesAreServed" .)) }}
  {{- if lookup "v1" "Namespace" "" "kube-system" }}true{{ end }}
{{- end }}
{{- end }}

{{- define "resettle.policiesAreServed" -}}
{{- if .Capabilities.APIVersions.Has "resettle.dev/v1alpha1/DeschedulerPolicy" }}true{{ end }}
{{- end }}

{{/* The metadata of the policies in the cluster that this chart made for this release, by name, as JSON. */}}
{{- define "resettle.installedPolicies" -}}
{{- $installed := dict }}
{{- if include "resettle.policiesAreServed" . }}
  {{- range (lookup "resettle.dev/v1alpha1" "DeschedulerPolicy" "" "").items }}
    {{- $annotations := .metadata.annotations | default dict }}
    {{- $sameName := eq (get $annotations "meta.helm.sh/release-name") $.Release.Name }}
    {{- $sameNamespace := eq (get $annotations "meta.helm.sh/release-namespace") $.Release.Namespace }}
    {{- if and $sameName $sameNamespace (hasKey $annotations "resettle.dev/values-checksum") }}
      {{- $_ := set $installed .metadata.name .metadata }}
    {{- end }}
  {{- end }}
{{- end }}
{{- toJson $installed }}
{{- end }}

{{/*
Without server-side apply, Helm adopts a custom resource as it is, and records a change that it has not made.
Takes `root`, the `policy` that is asked for, and the metadata of the `installed` one.
*/}}
{{- define "resettle.refuseLostChange" -}}
{{- $key := "resettle.dev/values-checksum" }}
{{- $changed := ne (get .policy.metadata.annotations $key) (get .installed.annotations $key) }}
{{- $serverSide := false }}
{{- range .installed.managedFields }}
  {{- $serverSide = or $serverSide (eq .operation "Apply") }}
{{- end }}
{{- if and $changed (not $serverSide) }}
  {{- $deployment := lookup "apps/v1" "Deployment" .root.Release.Namespace "resettle" }}
  {{- if dig "metadata" "annotations" "resettle.dev/policies-made-by-hooks" "" $deployment }}
    {{- fail (printf "policies.%s has changed, but Helm has yet to adopt it and would drop the change. Run `helm upgrade --reuse-values` once with the chart that is installed, then this upgrade again." .installed.name) }}
  {{- end }}
{{- end }}
{{- end }}

{{/*
A hook that deletes the policy `name` `on` these events, unless its `annotations` say to keep it.
Helm deletes the policy to make way for this one, which cannot run, and then deletes this one.
*/}}
{{- define "resettle.deletingHook" -}}
{{- if ne (get .annotations "helm.sh/resource-policy") "keep" }}
---
apiVersion: resettle.dev/v1alpha1
kind: DeschedulerPolicy
metadata:
  name: {{ quote .name }}
  # Helm ignores it. It keeps kustomize, as a post-renderer, from taking this for a duplicate of the policy.
  namespace: none
  annotations:
    helm.sh/hook: {{ .on }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  suspend: true
  strategies:
    nodeTaints: {}
{{- end }}
{{- end }}

{{/*
Without --wait, Helm starts its hooks before the API server serves the new CRD. Only a Job could wait for that, and it
would need the image. So these come first: each takes a few requests, and longer where the API server is slow.
*/}}
{{- define "resettle.delayingHooks" -}}
{{- range until 20 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: resettle-wait-for-crd-{{ . }}
  namespace: {{ $.Release.Namespace | quote }}
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
{{- end }}
{{- end }}
