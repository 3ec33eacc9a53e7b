"""The chart's values for the operator's pod, and the chart as another's dependency."""

import shutil

import pytest
import yaml

from tests.manifests.charts import CHART, helm, rendered, values_file

DIGEST = "sha256:" + "ab" * 32


def by_kind(*flags, **where):
    return {each["kind"]: each for each in rendered(*flags, **where)}


def test_the_pod_takes_the_usual_settings(tmp_path):
    values = {
        "podLabels": {"team": "platform"},
        "extraEnv": [{"name": "HTTPS_PROXY", "value": "http://proxy:3128"}],
        "extraVolumes": [{"name": "ca", "configMap": {"name": "ca"}}],
        "extraVolumeMounts": [{"name": "ca", "mountPath": "/etc/ca"}],
        "serviceAccount": {"annotations": {"example.com/role": "reader"}},
        "podSecurityContext": {"runAsUser": 1000},
        "securityContext": {"readOnlyRootFilesystem": False},
    }
    objects = by_kind(values_file(tmp_path, values))
    template = objects["Deployment"]["spec"]["template"]
    [container] = template["spec"]["containers"]
    assert template["metadata"]["labels"] == {"team": "platform", "app.kubernetes.io/name": "resettle"}
    assert container["env"] == values["extraEnv"]
    assert container["volumeMounts"] == values["extraVolumeMounts"]
    assert template["spec"]["volumes"] == values["extraVolumes"]
    assert objects["ServiceAccount"]["metadata"]["annotations"] == {"example.com/role": "reader"}
    assert template["spec"]["securityContext"] == {
        "runAsNonRoot": True,
        "runAsUser": 1000,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    assert container["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "readOnlyRootFilesystem": False,
    }


@pytest.mark.parametrize(("tag", "image"), [("", f"resettle@{DIGEST}"), ("v1", f"resettle:v1@{DIGEST}")])
def test_a_digest_pins_the_image(tag, image):
    deployment = by_kind(f"--set=image.digest={DIGEST},image.tag={tag}")["Deployment"]
    assert deployment["spec"]["template"]["spec"]["containers"][0]["image"] == image


def test_no_image_is_an_error_that_says_what_to_do():
    done = helm("template", "resettle", CHART, image=None)
    assert done.returncode
    assert "push it, and add --set image.repository=REGISTRY/resettle" in done.stderr


def test_an_operator_outside_the_cluster_needs_no_image():
    guard = "--set=drainGuard.enabled=true,drainGuard.url=https://127.0.0.1:9443"
    kinds = by_kind("--set=image.repository=", guard)
    assert "ValidatingWebhookConfiguration" in kinds and "Deployment" not in kinds


def test_a_digest_that_is_a_tag_is_refused():
    done = helm("template", "resettle", CHART, "--set=image.digest=v1")
    assert done.returncode and "digest" in done.stderr


def test_as_a_dependency_it_takes_enabled_and_the_parent_s_globals(tmp_path):
    shutil.copytree(CHART, tmp_path / "charts/resettle")
    dependency = {"name": "resettle", "version": "*", "condition": "resettle.enabled"}
    parent = {"apiVersion": "v2", "name": "platform", "version": "1.0.0", "dependencies": [dependency]}
    (tmp_path / "Chart.yaml").write_text(yaml.safe_dump(parent))
    flags = "--set=global.cluster=prod,resettle.policies.nightly.preset=first-report,"
    flags += "resettle.image.repository=resettle,resettle.enabled="
    assert {"Deployment", "DeschedulerPolicy"} <= set(by_kind(f"{flags}true", chart=tmp_path))
    assert rendered(f"{flags}false", chart=tmp_path) == []


def test_enabled_false_installs_nothing_whatever_else_is_on():
    on = "surge.enabled=true,steer.enabled=true,alerts.enabled=true,dashboard.enabled=true,serviceMonitor.enabled=true"
    assert rendered(f"--set={on},policies.nightly.preset=first-report,enabled=false") == []
