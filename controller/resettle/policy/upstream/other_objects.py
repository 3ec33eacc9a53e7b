"""Objects that concern upstream, but whose kind resettle does not read."""

import json
import re
import unicodedata

from resettle.files.documents import Document
from resettle.policy.upstream.flags import DRY_RUN, POLICY_FLAG
from resettle.policy.upstream.objects import kind_of, label_of
from resettle.policy.upstream.releases.release import names_upstream
from resettle.policy.upstream.running import Running, doubted
from resettle.policy.upstream.workloads import WORKLOAD_KINDS

_KINDS_READ = (*WORKLOAD_KINDS, "ConfigMap", "Secret", "HelmRelease", "HelmChart", "HelmChartConfig", "Application")
_SPELLINGS = {kind.lower(): kind for kind in _KINDS_READ}
_PAUSED = re.compile(r'"suspend": "?true|"replicas": 0')


def check_kind(document: Document) -> None:
    """Raises InputError for a kind that is one of those read, but for its spelling."""
    kind = kind_of(document)
    meant = _SPELLINGS.get(re.sub("[^a-z]", "", unicodedata.normalize("NFKC", kind).lower()), kind)
    if meant != kind and names_upstream(json.dumps(document.value)):
        raise document.error(("kind",), f"{kind[:60]} is not a known kind. Did you mean {meant}?")


def running_by_other_object(document: Document) -> Running:
    """For whatever else starts upstream, such as a CronWorkflow, or the release of a general-purpose chart."""
    if kind_of(document) in WORKLOAD_KINDS:
        return Running()
    spec = json.dumps(document.get("spec").value)
    if POLICY_FLAG.search(spec) and (DRY_RUN.search(spec) or _PAUSED.search(spec)):
        return doubted(f"{label_of(document)} starts upstream, and may do so in dry run or not at all.")
    return Running()
