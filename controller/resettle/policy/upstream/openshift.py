"""What OpenShift's descheduler operator has of its own."""

from resettle.files.documents import Document
from resettle.policy.upstream.objects import kind_of, label_of
from resettle.policy.upstream.running import Running

_NAMESPACE = "openshift-kube-descheduler-operator"
OPENSHIFT_PLUGINS = {
    "KubevirtMigrationAware": (
        "KubevirtMigrationAware is OpenShift's own plugin, which keeps a virtual machine's pod in place during and "
        "after a live migration. resettle has nothing like it. Leave this profile to OpenShift's descheduler, or "
        "remove the plugin from pluginConfig and plugins, and keep those pods out with the evictor's labelSelector."
    )
}


def is_kube_descheduler(document: Document) -> bool:
    return kind_of(document) == "KubeDescheduler"


def what_openshift_generates(document: Document) -> str:
    namespace = document.string("metadata", "namespace")[:63] or _NAMESPACE
    return (
        "a KubeDescheduler configures OpenShift's descheduler operator, which makes the policy from the profiles "
        "that it names. Give that policy instead, with the Deployment that has its mode and interval: "
        f"oc -n {namespace} get configmap/cluster deployment/descheduler -o yaml"
    )


def openshift_mode(document: Document) -> Running:
    """What follows for a policy in the same file. The default mode, Predictive, is a dry run."""
    return Running(dry_run=document.string("spec", "mode") != "Automatic").as_doubt(label_of(document))
