# Generated from the chart's drain-guard.yaml by `make manifests`. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: resettle-drain-guard
  labels:
    app.kubernetes.io/name: resettle
    app.kubernetes.io/component: drain-guard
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
apiVersion: v1
kind: Service
metadata:
  namespace: "resettle"
  name: resettle-drain-guard
  labels:
    app.kubernetes.io/name: resettle
    app.kubernetes.io/component: drain-guard
spec:
  selector:
    app.kubernetes.io/name: resettle
  ports:
    - {name: https, port: 443, targetPort: drain-guard}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: resettle-drain-guard
  labels:
    app.kubernetes.io/name: resettle
    app.kubernetes.io/component: drain-guard
webhooks:
  - name: drain-guard.resettle.dev
    # Each replica adds its own certificate to the caBundle.
    clientConfig:
      service: {namespace: "resettle", name: resettle-drain-guard}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE]}
    # A guard that is down must not keep a node from being drained.
    failurePolicy: Ignore
    timeoutSeconds: 3
    sideEffects: NoneOnDryRun
    admissionReviewVersions: [v1]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: resettle-drain-guard
  labels:
    app.kubernetes.io/name: resettle
    app.kubernetes.io/component: drain-guard
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: ["admissionregistration.k8s.io"], apiVersions: [v1], resources: [validatingwebhookconfigurations], operations: [UPDATE]}
  matchConditions:
    - name: only-resettle
      expression: request.userInfo.username == "system:serviceaccount:resettle:resettle"
  validations:
    # The API server rewrites these two with each patch.
    - message: resettle may not change its webhook's labels, annotations or other metadata.
      reason: Forbidden
      expression: |-
        [dyn(oldObject.metadata), dyn(object.metadata)].all(side, side.all(key,
          key in ["managedFields","generation"] ||
          dyn(object.metadata)[?key] == dyn(oldObject.metadata)[?key]))
    - message: resettle may not add or remove a webhook.
      reason: Forbidden
      expression: size(object.?webhooks.orValue([])) == 1 && size(oldObject.?webhooks.orValue([])) == 1
    - message: resettle may not change what its webhook is asked about.
      reason: Forbidden
      expression: |-
        [dyn(oldObject.webhooks[0]), dyn(object.webhooks[0])].all(side, side.all(key,
          key in ["clientConfig"] ||
          dyn(object.webhooks[0])[?key] == dyn(oldObject.webhooks[0])[?key]))
    - message: resettle may change nothing in its webhook's clientConfig but the caBundle.
      reason: Forbidden
      expression: |-
        [dyn(oldObject.webhooks[0].clientConfig), dyn(object.webhooks[0].clientConfig)].all(side, side.all(key,
          key in ["caBundle"] ||
          dyn(object.webhooks[0].clientConfig)[?key] == dyn(oldObject.webhooks[0].clientConfig)[?key]))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: resettle-drain-guard
  labels:
    app.kubernetes.io/name: resettle
    app.kubernetes.io/component: drain-guard
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
spec:
  policyName: resettle-drain-guard
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: resettle-drain-guard
  labels:
    app.kubernetes.io/name: resettle
    app.kubernetes.io/component: drain-guard
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: resettle-drain-guard}
subjects:
  # The ServiceAccount, by the same user name as in the policy. kustomize would move a subject of the kind
  # ServiceAccount to an overlay's namespace and leave the policy behind, so that nothing confined the right.
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:serviceaccount:resettle:resettle"}
