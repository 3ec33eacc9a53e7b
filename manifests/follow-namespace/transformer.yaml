# Writes the ServiceAccount's namespace into its user name, in each policy and in the binding that the policy confines.
apiVersion: builtin
kind: ReplacementTransformer
metadata:
  name: resettle-follow-namespace
replacements:
  - source: {kind: ServiceAccount, name: resettle, fieldPath: metadata.namespace}
    targets:
      - select:
          kind: ValidatingAdmissionPolicy
          labelSelector: app.kubernetes.io/name=resettle,app.kubernetes.io/component in (surge,steer,drain-guard)
        fieldPaths: [spec.matchConditions.0.expression]
        options: {delimiter: ":", index: 2}
      - select:
          kind: ClusterRoleBinding
          labelSelector: app.kubernetes.io/name=resettle,app.kubernetes.io/component in (surge,steer,drain-guard)
        fieldPaths: [subjects.0.name]
        options: {delimiter: ":", index: 2}
