"""The one table of other projects' taints, labels and annotations: what each means, and where that is written.

A source is a page, or a GitHub repository and a path. docs/reference/other-controllers.md says what each meaning does.
"""

from collections.abc import Mapping
from enum import Enum, auto
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import NamedTuple


class On(Enum):
    TAINT = auto()
    LABEL = auto()
    ANNOTATION = auto()  # It is decoded only if `meta.Annotations` declares it.
    OWNER = auto()  # The key is its API group, and the value its kind.
    SCHEDULER_NAME = auto()
    MOUNT_PATH = auto()


class Meaning(Enum):
    # Of a taint.
    SYSTEM = auto()  # Kubernetes, a cloud or an autoscaler sets it, and drains the node itself when it means to.
    UNHEALTHY = auto()
    STARTING = auto()
    LEAVING = auto()  # Whoever set it will drain or remove the node.
    REPLACED_BY_KARPENTER = auto()  # Karpenter is looking for room for the node's pods.
    SHORT_NOTICE = auto()  # The drain fails, or the node is gone, after about two minutes.
    PASSING = auto()  # It comes and goes on a healthy node.
    # Of a node.
    MADE_FOR_ONE_POD = auto()
    VIRTUAL = auto()
    SPOT = auto()
    NEVER_SCALED_DOWN = auto()
    # Of a pod.
    OPTS_OUT = auto()  # Each has its own values, which `checks.annotations` reads.
    DISPOSABLE_VOLUME = auto()
    LEAVES_ALREADY = auto()
    COMES_WITH_NODE = auto()
    BALLOON = auto()
    QUEUED = auto()
    RESIZED_AT_ADMISSION = auto()
    REVISION = auto()
    # Of an owner or a budget.
    OPERATOR = auto()
    TAKES_POD_TEMPLATE = auto()  # Users write its pods' spec and budgets themselves, as for a Deployment.


class Row(NamedTuple):
    on: On
    pattern: str  # A key, or key=value. A * stands for anything.
    meaning: Meaning
    source: str
    advice: str = ""  # How an operator wants its pods moved.

    def matches(self, key: str, value: str = "") -> bool:
        key_pattern, has_value, value_pattern = self.pattern.partition("=")
        return fnmatchcase(key, key_pattern) and (not has_value or fnmatchcase(value, value_pattern))


SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
SAFE_LOCAL_VOLUMES = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
SCALE_DOWN_DISABLED = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
DAEMON_SET_POD = "cluster-autoscaler.kubernetes.io/daemonset-pod"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
DO_NOT_EVICT = "karpenter.sh/do-not-evict"
DO_NOT_CONSOLIDATE = "karpenter.sh/do-not-consolidate"
UPSTREAM_EVICT = "descheduler.alpha.kubernetes.io/evict"
PREFER_NO_EVICTION = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
EVICTION_IN_PROGRESS = "descheduler.alpha.kubernetes.io/eviction-in-progress"
EKS_COMPUTE_TYPE = "eks.amazonaws.com/compute-type"
VPA_CONTAINERS = "vpaObservedContainers"
VPA_UPDATES = "vpaUpdates"

_KUBERNETES = "kubernetes/api: core/v1/well_known_taints.go"
_CLOUD_PROVIDER = "kubernetes/cloud-provider: api/well_known_taints.go"
_CLUSTER_API = "kubernetes-sigs/cluster-api: api/core/v1beta2/common_types.go"
_AUTOSCALER = "kubernetes/autoscaler at f7bb0c3623: cluster-autoscaler/"
_AUTOSCALER_TAINTS = _AUTOSCALER + "utils/taints/taints.go"
_KARPENTER = "kubernetes-sigs/karpenter: pkg/"
_KARPENTER_V1 = "aws/karpenter-provider-aws: website/content/en/v1.0/upgrading/v1-migration.md"
_DESCHEDULER = "kubernetes-sigs/descheduler: pkg/"
_GKE = "GoogleCloudPlatform/cluster-autoscaler: pkg/"
_GKE_LABELS = _GKE + "cloudprovider/gke/labels/system_labels.go"
_AKS = "MicrosoftDocs/azure-aks-docs: articles/aks/"
_EKS = "awsdocs/amazon-eks-user-guide: latest/ug/nodes/"
_TERMINATION_HANDLER = "aws/aws-node-termination-handler: pkg/node/node.go"
_EBS = "kubernetes-sigs/aws-ebs-csi-driver: pkg/driver/driver.go"
_GARDENER = "gardener/machine-controller-manager: pkg/"
_KUEUE = "kubernetes-sigs/kueue: pkg/controller/jobs/pod/pod_webhook.go"
_VPA = "kubernetes/autoscaler: vertical-pod-autoscaler/pkg/"
_ARGO = "argoproj/argo-rollouts: pkg/apis/rollouts/v1alpha1/types.go"
_ISTIO_SIDECAR = "istio/istio: manifests/charts/istio-control/istio-discovery/files/injection-template.yaml"
_VIRTUAL_KUBELET = "virtual-kubelet/virtual-kubelet: "
_ZALANDO = "zalando/postgres-operator: pkg/cluster/k8sres.go and pkg/controller/node.go"
_ZALANDO_ADVICE = "Cordon the node, or switch over with Patroni: the primary then moves, and its budget with it."

# fmt: off
TABLE = (
    Row(On.TAINT, "node.kubernetes.io/*", Meaning.SYSTEM, _KUBERNETES),
    Row(On.TAINT, "node.cloudprovider.kubernetes.io/*", Meaning.SYSTEM, _CLOUD_PROVIDER),
    Row(On.TAINT, "node.cluster.x-k8s.io/*", Meaning.SYSTEM, _CLUSTER_API),
    Row(On.TAINT, "node.cilium.io/*", Meaning.SYSTEM,
        "aws/karpenter-provider-aws: website/content/en/preview/concepts/nodepools.md"),
    Row(On.TAINT, "*/agent-not-ready", Meaning.SYSTEM, _EBS),
    Row(On.TAINT, "karpenter.sh/*", Meaning.SYSTEM, _KARPENTER + "apis/v1/taints.go"),
    Row(On.TAINT, "ToBeDeletedByClusterAutoscaler*", Meaning.SYSTEM, _AUTOSCALER_TAINTS),
    Row(On.TAINT, "DeletionCandidateOfClusterAutoscaler*", Meaning.SYSTEM, _AUTOSCALER_TAINTS),
    Row(On.TAINT, "ignore-taint.cluster-autoscaler.kubernetes.io/*", Meaning.SYSTEM, _AUTOSCALER_TAINTS),
    Row(On.TAINT, "startup-taint.cluster-autoscaler.kubernetes.io/*", Meaning.SYSTEM, _AUTOSCALER_TAINTS),
    Row(On.TAINT, "status-taint.cluster-autoscaler.kubernetes.io/*", Meaning.SYSTEM, _AUTOSCALER_TAINTS),
    Row(On.TAINT, "cloud.google.com/impending-node-termination*", Meaning.SYSTEM, _AUTOSCALER_TAINTS),
    Row(On.TAINT, "aws-node-termination-handler/*", Meaning.SYSTEM, _TERMINATION_HANDLER),

    Row(On.TAINT, "node.kubernetes.io/not-ready", Meaning.UNHEALTHY, _KUBERNETES),
    Row(On.TAINT, "node.kubernetes.io/unreachable", Meaning.UNHEALTHY, _KUBERNETES),
    Row(On.TAINT, "node.kubernetes.io/*-pressure", Meaning.UNHEALTHY, _KUBERNETES),
    Row(On.TAINT, "node.kubernetes.io/network-unavailable", Meaning.UNHEALTHY, _KUBERNETES),
    Row(On.TAINT, "readiness.k8s.io/*", Meaning.UNHEALTHY,
        "kubernetes-sigs/node-readiness-controller: api/v1alpha1/nodereadinessrule_types.go"),
    Row(On.TAINT, "NodeWithImpairedVolumes", Meaning.UNHEALTHY, _AUTOSCALER_TAINTS),

    Row(On.TAINT, "node.cloudprovider.kubernetes.io/uninitialized", Meaning.STARTING, _CLOUD_PROVIDER),
    Row(On.TAINT, "node.cluster.x-k8s.io/uninitialized", Meaning.STARTING, _CLUSTER_API),
    Row(On.TAINT, "karpenter.sh/unregistered", Meaning.STARTING, _KARPENTER + "apis/v1/taints.go"),
    Row(On.TAINT, "startup-taint.cluster-autoscaler.kubernetes.io/*", Meaning.STARTING, _AUTOSCALER_TAINTS),
    Row(On.TAINT, "*/agent-not-ready", Meaning.STARTING, _EBS),
    Row(On.TAINT, "buffer.gke.io/standby-capacity-node-suspended", Meaning.STARTING, _GKE + "csn/state_handler.go"),
    Row(On.TAINT, "cni.istio.io/not-ready", Meaning.STARTING, "istio/istio: pilot/pkg/features/pilot.go"),
    Row(On.TAINT, "node.gardener.cloud/critical-components-not-ready", Meaning.STARTING,
        _GARDENER + "util/provider/machineutils/utils.go"),

    Row(On.TAINT, "node.kubernetes.io/out-of-service", Meaning.LEAVING, _KUBERNETES),
    Row(On.TAINT, "node.cloudprovider.kubernetes.io/shutdown", Meaning.LEAVING, _CLOUD_PROVIDER),
    Row(On.TAINT, "ignore-taint.cluster-autoscaler.kubernetes.io/oke-impending-node-termination", Meaning.LEAVING,
        "kubernetes/autoscaler: cluster-autoscaler/cloudprovider/oci/nodepools/consts/annotations.go"),
    Row(On.TAINT, "node.cluster.x-k8s.io/outdated-revision", Meaning.LEAVING, _CLUSTER_API),
    Row(On.TAINT, "ToBeDeletedByClusterAutoscaler", Meaning.LEAVING, _AUTOSCALER_TAINTS),
    Row(On.TAINT, "karpenter.sh/disrupted", Meaning.LEAVING, _KARPENTER + "apis/v1/taints.go"),
    Row(On.TAINT, "karpenter.sh/disruption", Meaning.LEAVING, _KARPENTER_V1),
    Row(On.TAINT, "aws-node-termination-handler/*", Meaning.LEAVING, _TERMINATION_HANDLER),
    Row(On.TAINT, "cloud.google.com/impending-node-termination", Meaning.LEAVING, _AUTOSCALER_TAINTS),
    Row(On.TAINT, "cloud.google.com/not-target-gke-version", Meaning.LEAVING, _GKE_LABELS),
    Row(On.TAINT, "autoscaling.gke.io/defrag-*candidate", Meaning.LEAVING, _GKE + "defrag/defrag.go"),
    Row(On.TAINT, "baremetal.cluster.gke.io/maintenance", Meaning.LEAVING,
        "https://cloud.google.com/anthos/clusters/docs/bare-metal/latest/how-to/maintenance-mode"),
    Row(On.TAINT, "remediator.kubernetes.azure.com/unschedulable", Meaning.LEAVING, _AKS + "node-auto-drain.md"),
    Row(On.TAINT, "remediator.aks.microsoft.com/unschedulable", Meaning.LEAVING,
        "https://github.com/Azure/AKS/issues/2976"),
    Row(On.TAINT, "remediation.medik8s.io/*", Meaning.LEAVING,
        "medik8s/self-node-remediation: internal/controller/selfnoderemediation_controller.go"),
    Row(On.TAINT, "medik8s.io/drain", Meaning.LEAVING,
        "medik8s/node-maintenance-operator: internal/controller/taint.go"),
    Row(On.TAINT, "UpdateInProgress", Meaning.LEAVING, "openshift/machine-config-operator: pkg/constants/constants.go"),
    Row(On.TAINT, "weave.works/kured-node-reboot", Meaning.LEAVING, "kubereboot/kured: cmd/kured/main.go"),
    Row(On.TAINT, "kops.k8s.io/scheduled-for-update", Meaning.LEAVING,
        "kubernetes/kops: pkg/instancegroups/instancegroups.go"),
    Row(On.TAINT, "deployment.machine.sapcloud.io/prefer-no-schedule", Meaning.LEAVING,
        _GARDENER + "controller/deployment_util.go"),

    Row(On.TAINT, "karpenter.sh/disrupted", Meaning.REPLACED_BY_KARPENTER, _KARPENTER + "apis/v1/taints.go"),
    Row(On.TAINT, "karpenter.sh/disruption", Meaning.REPLACED_BY_KARPENTER, _KARPENTER_V1),

    Row(On.TAINT, "ToBeDeletedByClusterAutoscaler", Meaning.SHORT_NOTICE,
        _AUTOSCALER + "core/scaledown/actuation/drain.go"),
    Row(On.TAINT, "aws-node-termination-handler/spot-itn", Meaning.SHORT_NOTICE, _TERMINATION_HANDLER),
    Row(On.TAINT, "cloud.google.com/impending-node-termination", Meaning.SHORT_NOTICE, _AUTOSCALER_TAINTS),

    Row(On.TAINT, "node.gke.io/balloon-pod-resize", Meaning.PASSING, _GKE + "ekvms/types/types.go"),

    Row(On.TAINT, f"{EKS_COMPUTE_TYPE}=fargate", Meaning.MADE_FOR_ONE_POD,
        "https://github.com/aws-ia/terraform-aws-eks-blueprints/issues/568"),
    Row(On.SCHEDULER_NAME, "fargate-scheduler", Meaning.MADE_FOR_ONE_POD, _EKS + "fargate-logging.adoc"),
    Row(On.TAINT, "virtual-kubelet.io/provider", Meaning.VIRTUAL,
        _VIRTUAL_KUBELET + "cmd/virtual-kubelet/internal/commands/root/opts.go"),
    Row(On.LABEL, "type=virtual-kubelet", Meaning.VIRTUAL, _VIRTUAL_KUBELET + "node/nodeutil/controller.go"),
    Row(On.LABEL, "liqo.io/type=virtual-node", Meaning.VIRTUAL, "liqotech/liqo: pkg/consts/namespace_mapping.go"),

    Row(On.LABEL, "karpenter.sh/capacity-type=spot", Meaning.SPOT, _KARPENTER + "apis/v1/labels.go"),
    Row(On.LABEL, "eks.amazonaws.com/capacityType=SPOT", Meaning.SPOT, _EKS + "managed-node-groups.adoc"),
    Row(On.LABEL, "cloud.google.com/gke-spot=true", Meaning.SPOT, _GKE_LABELS),
    Row(On.LABEL, "cloud.google.com/gke-preemptible=true", Meaning.SPOT, _GKE_LABELS),
    Row(On.LABEL, "kubernetes.azure.com/scalesetpriority=spot", Meaning.SPOT, _AKS + "use-labels.md"),
    Row(On.LABEL, "kubernetes.azure.com/priority=spot", Meaning.SPOT, _AKS + "use-labels.md"),
    Row(On.LABEL, "oci.oraclecloud.com/oke-is-preemptible=true", Meaning.SPOT,
        "Oracle's manual: Using Preemptible Capacity to Provision Worker Nodes"),
    Row(On.LABEL, "node.kubernetes.io/lifecycle=spot", Meaning.SPOT,
        "No project owns it: users of EKS pass it to the kubelet's --node-labels"),
    Row(On.LABEL, "node-role.kubernetes.io/spot-worker=true", Meaning.SPOT,
        "kubernetes/kops: pkg/nodeidentity/aws/identify.go"),

    Row(On.ANNOTATION, f"{DO_NOT_DISRUPT}=true", Meaning.NEVER_SCALED_DOWN,
        _KARPENTER + "controllers/state/statenode.go"),
    Row(On.ANNOTATION, f"{DO_NOT_CONSOLIDATE}=true", Meaning.NEVER_SCALED_DOWN, _KARPENTER_V1),
    Row(On.ANNOTATION, f"{SCALE_DOWN_DISABLED}=true", Meaning.NEVER_SCALED_DOWN,
        _AUTOSCALER + "core/scaledown/eligibility/eligibility.go"),

    Row(On.ANNOTATION, SAFE_TO_EVICT, Meaning.OPTS_OUT, _AUTOSCALER + "utils/drain/drain.go"),
    Row(On.ANNOTATION, DO_NOT_DISRUPT, Meaning.OPTS_OUT, _KARPENTER + "utils/pod/scheduling.go"),
    Row(On.ANNOTATION, DO_NOT_EVICT, Meaning.OPTS_OUT, _KARPENTER_V1),
    Row(On.ANNOTATION, UPSTREAM_EVICT, Meaning.OPTS_OUT,
        _DESCHEDULER + "framework/plugins/defaultevictor/defaultevictor.go"),
    Row(On.ANNOTATION, PREFER_NO_EVICTION, Meaning.OPTS_OUT, _DESCHEDULER + "descheduler/evictions/utils/utils.go"),
    Row(On.ANNOTATION, EVICTION_IN_PROGRESS, Meaning.LEAVES_ALREADY,
        _DESCHEDULER + "descheduler/evictions/evictions.go"),
    Row(On.ANNOTATION, SAFE_LOCAL_VOLUMES, Meaning.DISPOSABLE_VOLUME, _AUTOSCALER + "utils/drain/drain.go"),
    Row(On.MOUNT_PATH, "/var/lib/istio/data/", Meaning.DISPOSABLE_VOLUME, _ISTIO_SIDECAR),
    Row(On.MOUNT_PATH, "/etc/istio/proxy/", Meaning.DISPOSABLE_VOLUME, _ISTIO_SIDECAR),
    Row(On.ANNOTATION, f"{DAEMON_SET_POD}=true", Meaning.COMES_WITH_NODE, _AUTOSCALER + "utils/pod/pod.go"),
    Row(On.LABEL, "component=gke-system-balloon-pod", Meaning.BALLOON, _GKE + "ekvms/operationtracker/balloon_pod.go"),
    Row(On.LABEL, "kueue.x-k8s.io/managed=true", Meaning.QUEUED, _KUEUE),
    Row(On.LABEL, "kueue.x-k8s.io/queue-name", Meaning.QUEUED, _KUEUE),
    Row(On.ANNOTATION, VPA_CONTAINERS, Meaning.RESIZED_AT_ADMISSION, _VPA + "utils/annotations"),
    Row(On.ANNOTATION, VPA_UPDATES, Meaning.RESIZED_AT_ADMISSION,
        _VPA + "admission-controller/resource/pod/patch/resource_updates.go"),
    Row(On.LABEL, "pod-template-hash", Meaning.REVISION, "kubernetes/api: apps/v1/types.go"),
    Row(On.LABEL, "controller-revision-hash", Meaning.REVISION, "kubernetes/api: apps/v1/types.go"),
    Row(On.LABEL, "rollouts-pod-template-hash", Meaning.REVISION, _ARGO),

    Row(On.OWNER, "argoproj.io=Rollout", Meaning.TAKES_POD_TEMPLATE, _ARGO),
    Row(On.OWNER, "apps.kruise.io", Meaning.TAKES_POD_TEMPLATE,
        "openkruise/kruise: apis/apps/v1alpha1/cloneset_types.go"),
    Row(On.OWNER, "apps.openshift.io", Meaning.TAKES_POD_TEMPLATE, "openshift/api: apps/v1/types.go"),
    Row(On.OWNER, "postgresql.cnpg.io", Meaning.OPERATOR,
        "cloudnative-pg/cloudnative-pg: docs/src/kubernetes_upgrade.md",
        "Cordon the node, or run kubectl cnpg promote: CloudNativePG then switches the primary over. "
        "A single instance needs a second one first, or spec.enablePDB: false."),
    Row(On.OWNER, "acid.zalan.do", Meaning.OPERATOR, _ZALANDO, _ZALANDO_ADVICE),
    Row(On.LABEL, "application=spilo", Meaning.OPERATOR, _ZALANDO, _ZALANDO_ADVICE),
    Row(On.OWNER, "*.strimzi.io", Meaning.OPERATOR, "strimzi/drain-cleaner: README.md",
        "Annotate the pod with strimzi.io/manual-rolling-update=true: Strimzi then restarts it once that is safe."),
    Row(On.OWNER, "longhorn.io", Meaning.OPERATOR,
        "longhorn/longhorn-manager: controller/instance_manager_controller.go",
        "Cordon the node: Longhorn then lets the pod go once that is safe."),
)
# fmt: on


@lru_cache(maxsize=4096)
def meanings(on: On, key: str, value: str = "") -> frozenset[Meaning]:
    return frozenset(row.meaning for row in TABLE if row.on is on and row.matches(key, value))


def find(on: On, meaning: Meaning, given: Mapping[str, str]) -> Row | None:
    """The first row of this meaning that the labels or annotations match. Such rows have no * in them."""
    for row, key, value in _plain_rows(on, meaning):
        if key in given and value in ("", given[key]):
            return row
    return None


@cache
def _plain_rows(on: On, meaning: Meaning) -> list[tuple[Row, str, str]]:
    found = []
    for row in TABLE:
        if row.on is on and row.meaning is meaning:
            key, _, value = row.pattern.partition("=")
            found.append((row, key, value))
    return found
