# Lets resettle patch pods, to detach one from its ReplicaSet and put it back, and read HorizontalPodAutoscalers.
# A ValidatingAdmissionPolicy refuses every other change. See docs/install.md.
#
# Run `resettle undo` after you uninstall resettle, or before you take these rights away.
#
# An overlay that sets another namespace also needs manifests/follow-namespace, or the operator gets no right from this.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rights.yaml
configurations:
  - references.yaml
