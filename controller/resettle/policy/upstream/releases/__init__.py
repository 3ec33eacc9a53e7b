"""Finds upstream's policy in the values of its Helm chart, wherever GitOps tools keep them.

`finding.py` hands each object to the reader of its tool: `argo.py`, `kustomize.py`, or `helm_controllers.py` for Flux
and k3s. A reader yields a `Release`, whose values are layers in the tool's order, including those that the file lacks.
`charts.py` merges the layers as Helm does, finds the chart's values within the result, and makes a policy of them.
"""
