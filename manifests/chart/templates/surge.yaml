{{- define "resettle.surgeRules" -}}
variables:
  - name: labels
    expression: object.metadata.?labels.orValue({})
  - name: oldLabels
    expression: oldObject.metadata.?labels.orValue({})
  - name: annotations
    expression: object.metadata.?annotations.orValue({})
  - name: oldAnnotations
    expression: oldObject.metadata.?annotations.orValue({})
  - name: owners
    expression: object.metadata.?ownerReferences.orValue([])
  - name: oldOwners
    expression: oldObject.metadata.?ownerReferences.orValue([])
  - name: hash
    expression: variables.labels[?"pod-template-hash"]
  - name: oldHash
    expression: variables.oldLabels[?"pod-template-hash"]
  - name: cost
    expression: variables.annotations[?"controller.kubernetes.io/pod-deletion-cost"]
  - name: oldCost
    expression: variables.oldAnnotations[?"controller.kubernetes.io/pod-deletion-cost"]
  # What a detached pod records about how to put it back. An earlier release set the last of these.
  - name: marks
    expression: |-
      [variables.labels[?"pod-template-hash.resettle.dev/detached"],
       variables.annotations[?"resettle.dev/detached-from"],
       variables.annotations[?"resettle.dev/detached-until"],
       variables.labels[?"resettle.dev/detached"]]
  - name: oldMarks
    expression: |-
      [variables.oldLabels[?"pod-template-hash.resettle.dev/detached"],
       variables.oldAnnotations[?"resettle.dev/detached-from"],
       variables.oldAnnotations[?"resettle.dev/detached-until"],
       variables.oldLabels[?"resettle.dev/detached"]]
  # Each of these four lists has one item or none: the pod's controller, before and after, if it is of that kind.
  {{- range $name, $of := dict "replicaSets" "ReplicaSet" "deployments" "Deployment" }}
  - name: {{ $name }}
    expression: |-
      variables.owners.filter(owner,
        owner.?controller.orValue(false) && owner.apiVersion == "apps/v1" && owner.kind == "{{ $of }}")
  - name: old{{ $of }}s
    expression: |-
      variables.oldOwners.filter(owner,
        owner.?controller.orValue(false) && owner.apiVersion == "apps/v1" && owner.kind == "{{ $of }}")
  {{- end }}
  - name: detaches
    expression: size(variables.oldReplicaSets) == 1 && size(variables.deployments) == 1
  - name: restores
    expression: size(variables.oldDeployments) == 1 && size(variables.deployments) == 0 && variables.oldMarks[0].hasValue()
  # The owners that are new or changed, and the old forms of those that are gone or changed.
  - name: added
    expression: variables.owners.filter(owner, !(owner in variables.oldOwners))
  - name: removed
    expression: variables.oldOwners.filter(owner, !(owner in variables.owners))
  # The owners that have changed in nothing but `controller`.
  - name: turned
    expression: |-
      variables.added.filter(owner, variables.removed.exists(old,
        [old.apiVersion, old.kind, old.name, old.uid] == [owner.apiVersion, owner.kind, owner.name, owner.uid] &&
        old.?blockOwnerDeletion == owner.?blockOwnerDeletion))
validations:
  - message: resettle may not change a pod's spec.
    reason: Forbidden
    expression: object.spec == oldObject.spec
  # The API server rewrites managedFields with each patch.
  - message: resettle may not change a pod's finalizers or other metadata.
    reason: Forbidden
    expression: |-
      {{- $but := list "labels" "annotations" "ownerReferences" "managedFields" }}
      {{- include "resettle.sameBut" (dict "new" "dyn(object.metadata)" "old" "dyn(oldObject.metadata)" "but" $but) | nindent 6 }}
  - message: resettle may change no label of a pod but its own marks.
    reason: Forbidden
    expression: |-
      {{- $but = list "pod-template-hash" "pod-template-hash.resettle.dev/detached" "resettle.dev/detached" }}
      {{- include "resettle.sameBut" (dict "new" "variables.labels" "old" "variables.oldLabels" "but" $but) | nindent 6 }}
  - message: resettle may change no annotation of a pod but its own two and the deletion cost.
    reason: Forbidden
    expression: |-
      {{- $but = list "resettle.dev/detached-from" "resettle.dev/detached-until" "controller.kubernetes.io/pod-deletion-cost" }}
      {{- include "resettle.sameBut" (dict "new" "variables.annotations" "old" "variables.oldAnnotations" "but" $but) | nindent 6 }}
  - message: resettle may set pod-template-hash only on a pod that an earlier release took it from, to the value that it had.
    reason: Forbidden
    expression: |-
      variables.hash == variables.oldHash ||
      !variables.oldHash.hasValue() && variables.hash == variables.oldMarks[3]
  - message: resettle may change a pod's owners only to detach it from its ReplicaSet, or to give it back.
    reason: Forbidden
    expression: variables.owners == variables.oldOwners || variables.detaches || variables.restores
  # The ReplicaSet stays an owner. So a Deployment with a made-up UID cannot have the garbage collector delete the pod.
  - message: To detach a pod, resettle must make its ReplicaSet's Deployment the controller, and keep all its owners.
    reason: Forbidden
    expression: |-
      !variables.detaches ||
      variables.removed == variables.oldReplicaSets && size(variables.turned) == 1 && size(variables.added) == 2 &&
      variables.oldHash.hasValue() && variables.deployments.all(owner,
        owner.name + "-" + variables.oldHash.value() == variables.oldReplicaSets[0].name &&
        !has(owner.blockOwnerDeletion))
  - message: To detach a pod, resettle must record its hash, its ReplicaSet and a deadline on it.
    reason: Forbidden
    expression: |-
      !variables.detaches ||
      variables.marks[0] == variables.oldHash && !variables.marks[3].hasValue() &&
      variables.oldReplicaSets.all(owner, variables.marks[1].orValue("") == owner.name + "/" + owner.uid) &&
      variables.marks[2].orValue("").matches(
        "^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-][0-9]{2}:[0-9]{2})$")
  # A ReplicaSet that was made anew has another UID. The pod then loses both owners, and that one adopts it.
  - message: resettle may give a detached pod back only to the ReplicaSet that it came from.
    reason: Forbidden
    expression: |-
      !variables.restores ||
      variables.added == variables.turned && variables.turned == variables.replicaSets &&
      variables.removed.all(owner,
        owner in variables.oldDeployments ||
        owner.kind == "ReplicaSet" && owner.name + "/" + owner.uid == variables.oldMarks[1].orValue(""))
  - message: resettle may write its marks only as it detaches a pod, and remove them only together, once the pod is back.
    reason: Forbidden
    expression: |-
      variables.marks == variables.oldMarks ||
      variables.detaches ||
      variables.marks.all(mark, !mark.hasValue()) && variables.oldHash.hasValue() && size(variables.oldDeployments) == 0
  - message: resettle may only add or remove the deletion cost -2147483641, and only on a pod that a ReplicaSet controls.
    reason: Forbidden
    expression: |-
      variables.cost == variables.oldCost ||
      size(variables.oldReplicaSets) == 1 &&
      [variables.cost, variables.oldCost].all(cost, !cost.hasValue() || cost.value() == "-2147483641")
{{- end }}

{{- if and .Values.enabled (or .Values.surge.enabled (and .Values.drainGuard.enabled (not .Values.reportOnly))) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "resettle.featureMetadata" "surge" | nindent 2 }}
rules:
  # To detach a pod from its ReplicaSet, and to put it back. The policy resettle-surge refuses every other change.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  # To see whether the extra pod would have its Deployment scaled up.
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch]
---
{{ include "resettle.confinedBinding" (dict "root" . "feature" "surge" "resource" "pods") }}
{{- end }}
