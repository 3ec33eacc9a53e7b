{{- define "resettle.image" -}}
{{- $image := .Values.image }}
{{- if not $image.repository }}
  {{- fail (printf "image.repository is not set, and no image of resettle is published. Build one with `docker build --tag REGISTRY/resettle:%s .`, push it, and add --set image.repository=REGISTRY/resettle." .Chart.AppVersion) }}
{{- end }}
{{- if not $image.digest }}
  {{- printf "%s:%s" $image.repository ($image.tag | default .Chart.AppVersion) }}
{{- else if $image.tag }}
  {{- printf "%s:%s@%s" $image.repository $image.tag $image.digest }}
{{- else }}
  {{- printf "%s@%s" $image.repository $image.digest }}
{{- end }}
{{- end }}

{{/* Merges the map `from` into the map `into`, in place. Unlike with mergeOverwrite, a null removes its key. */}}
{{- define "resettle.merge" -}}
{{- range $key, $value := .from }}
  {{- if kindIs "invalid" $value }}
    {{- $_ := unset $.into $key }}
  {{- else if kindIs "map" $value }}
    {{- if not (kindIs "map" (get $.into $key)) }}
      {{- $_ := set $.into $key dict }}
    {{- end }}
    {{- include "resettle.merge" (dict "into" (get $.into $key) "from" $value) }}
  {{- else }}
    {{- $_ := set $.into $key $value }}
  {{- end }}
{{- end }}
{{- end }}

{{/*
Takes an object's annotations, and changes them in place. Argo CD obeys Helm's `keep` only when the Application is
deleted, so these options also keep the object from a prune, and from showing the Application as OutOfSync.
*/}}
{{- define "resettle.keepUnderArgo" -}}
{{- if eq (get . "helm.sh/resource-policy") "keep" }}
  {{- range $key, $option := dict "argocd.argoproj.io/sync-options" "Prune=false" "argocd.argoproj.io/compare-options" "IgnoreExtraneous" }}
    {{- $_ := set $ $key (list (get $ $key) $option | compact | join ",") }}
  {{- end }}
{{- end }}
{{- end }}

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

{{/* Takes the name of a feature: surge, steer or drain-guard. */}}
{{- define "resettle.featureMetadata" -}}
name: resettle-{{ . }}
labels:
  app.kubernetes.io/name: resettle
  app.kubernetes.io/component: {{ . }}
{{- end }}

{{/*
Gives a feature's ClusterRole to the operator, with the policy that confines it. Takes `root`, `feature`, and the
`resource` that it may patch, with its `group` if it has one. The template "resettle.<feature>Rules" has the policy's variables and validations.

Each tool would create the ClusterRoleBinding before the policy, and each needs its own remedy:
- Helm keeps the order within a List. The ClusterRole stays outside the List, so that it is the first to be deleted.
- Argo CD ignores that order, and follows the sync waves.
- A post-renderer, which Flux always uses, undoes the List. So a hook first creates a copy of the policy. If the API
  server rejects the copy, Helm stops before it binds the right. `helm template` sees no cluster, and prints no hook.
*/}}
{{- define "resettle.confinedBinding" -}}
{{- if .root.Values.reportOnly }}
{{- fail (printf "reportOnly and %s.enabled cannot both be true: reportOnly grants no right to move a pod, and %s needs to change %s. Turn one of them off." .feature .feature .resource) }}
{{- end }}
{{- $user := printf "system:serviceaccount:%s:resettle" .root.Release.Namespace }}
{{- $spec := include "resettle.admissionPolicySpec" (dict "feature" .feature "group" .group "resource" .resource "user" $user) }}
{{- if lookup "v1" "Namespace" "" "kube-system" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: resettle-trial-{{ .feature }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
spec:
  {{- $spec | nindent 2 }}
---
{{ end -}}
apiVersion: v1
kind: List
metadata:
  name: resettle-{{ .feature }}
items:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata:
      {{- include "resettle.featureMetadata" .feature | nindent 6 }}
      annotations:
        argocd.argoproj.io/sync-wave: "-1"
    spec:
      {{- $spec | nindent 6 }}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata:
      {{- include "resettle.featureMetadata" .feature | nindent 6 }}
      annotations:
        argocd.argoproj.io/sync-wave: "-1"
    spec:
      policyName: resettle-{{ .feature }}
      validationActions: [Deny]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata:
      {{- include "resettle.featureMetadata" .feature | nindent 6 }}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: resettle-{{ .feature }}}
    subjects:
      # The ServiceAccount, by the same user name as in the policy. kustomize would move a subject of the kind
      # ServiceAccount to an overlay's namespace and leave the policy behind, so that nothing confined the right.
      - {apiGroup: rbac.authorization.k8s.io, kind: User, name: {{ quote $user }}}
{{- end }}

{{/* Takes a `feature`, the `group` and `resource` that it may patch, and the `user` whom the policy confines. */}}
{{- define "resettle.admissionPolicySpec" -}}
failurePolicy: Fail
matchConstraints:
  resourceRules:
    - {apiGroups: [{{ .group | default "" | quote }}], apiVersions: [v1], resources: [{{ .resource }}], operations: [UPDATE]}
matchConditions:
  - name: only-resettle
    expression: request.userInfo.username == {{ quote .user }}
{{ include (printf "resettle.%sRules" .feature) . }}
{{- end }}

{{/* CEL that is true if the maps `new` and `old` differ at most in the keys `but`. */}}
{{- define "resettle.sameBut" -}}
[{{ .old }}, {{ .new }}].all(side, side.all(key,
  key in {{ toJson .but }} ||
  {{ .new }}[?key] == {{ .old }}[?key]))
{{- end }}
