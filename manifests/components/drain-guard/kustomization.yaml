# Turns the drain guard on: a webhook that keeps other tools' drains from causing downtime. See docs/drains.md.
#
# It includes the component surge, so list it in place of that one.
#
# An overlay that sets another namespace also needs manifests/follow-namespace, or the operator gets no right from this.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../surge
resources:
  - rights.yaml
configurations:
  - references.yaml
patches:
  - path: operator.yaml
    target: {kind: Deployment, name: resettle}
