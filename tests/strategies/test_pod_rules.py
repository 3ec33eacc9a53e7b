from tests.support.offline_plans import PAIR, affinity, planned, term

TWO = {"a1": {}, "a2": {}}
APART = {"podAntiAffinity": {}}
TOGETHER = {"podAffinity": {}}
AVOIDS_DB = affinity("podAntiAffinity", term("db"))
NEEDS_CACHE = affinity("podAffinity", term("cache"))
OPT_OUT = {"annotations": {"resettle.dev/evict": "false"}}


def test_either_pod_of_a_conflict_may_move():
    web = {"at": ["a1"], "spec": AVOIDS_DB}
    db = {"at": ["a1"]}
    assert planned(TWO, {"web": web, "db": db | OPT_OUT}, APART) == {"web-0": "a2"}
    assert planned(TWO, {"web": web | OPT_OUT, "db": db}, APART) == {"db-0": "a2"}


def test_the_pod_with_the_most_conflicts_moves():
    workloads = {"web": {"at": ["a1", "a2"], "spec": AVOIDS_DB}, "db": {"at": ["a1", "a1"]}}
    assert planned(TWO, workloads, APART) == {"web-0": "a2"}


def test_a_conflict_across_the_nodes_of_a_zone():
    workloads = {"web": {"at": ["a1"], "spec": affinity("podAntiAffinity", term("db", "zone"))}, "db": {"at": ["a2"]}}
    assert planned(TWO, workloads, APART) == {"web-0": "NoNodeFits", "db-0": "NoNodeFits"}
    assert planned(TWO | {"b1": {}}, workloads, APART) == {"db-0": "b1"}


def test_a_term_reaches_other_namespaces_only_if_it_names_them():
    def plan(**reach):
        web = {"at": ["a1"], "spec": affinity("podAntiAffinity", term("db", **reach))}
        return planned(TWO, {"web": web, "db": {"at": ["a1"], "namespace": "data", **OPT_OUT}}, APART)

    assert plan() == {}
    assert plan(namespaces=["data"]) == {"web-0": "a2"}
    assert plan(namespaceSelector={}) == {"web-0": "a2"}
    assert plan(namespaceSelector={"matchLabels": {"kubernetes.io/metadata.name": "data"}}) == {"web-0": "a2"}
    assert plan(namespaceSelector={"matchLabels": {"kubernetes.io/metadata.name": "else"}}) == {}


def test_preferred_anti_affinity_evens_out_and_then_rests():
    web = {"web": {"at": ["a1"] * 4, "spec": affinity("podAntiAffinity", term("web"), weight=100)}}
    assert planned(TWO, web, APART) == {}
    assert planned(TWO, web, {"podAntiAffinity": {"preferred": True}}) == {"web-0": "a2", "web-1": "a2"}


def test_only_the_pod_that_carries_an_affinity_term_moves():
    workloads = {"web": {"at": ["a1"], "spec": NEEDS_CACHE, **OPT_OUT}, "cache": {"at": ["a2"]}}
    assert planned(TWO, workloads, TOGETHER) == {"web-0": "Protected"}


def test_a_pod_whose_partner_is_nowhere_stays():
    assert planned(TWO, {"web": {"at": ["a1"], "spec": NEEDS_CACHE}}, TOGETHER) == {"web-0": "NoNodeFits"}


def test_a_group_that_attracts_itself():
    own = affinity("podAffinity", term("web"))
    assert planned(TWO, {"web": {"at": ["a1"], "spec": own}}, TOGETHER) == {}
    assert planned(TWO, {"web": {"at": ["a1", "a2", "a2"], "spec": own}}, TOGETHER) == {"web-0": "a2"}


def test_a_lone_pod_that_attracts_itself_is_tied_to_its_terminating_original():
    assert planned(PAIR, {"web": {"at": ["a1"], "spec": affinity("podAffinity", term("web"))}}) == {
        "web-0": "NoNodeFits"
    }


def test_a_partner_is_not_taken_from_a_pod_that_cannot_follow():
    both = TOGETHER | {"nodeTaints": {}}
    web = {"at": ["a1"], "spec": NEEDS_CACHE}
    cache = {"at": ["a1"]}
    assert list(planned(PAIR, {"web": web, "cache": cache}, both).moves.items()) == [("cache-0", "a2"), ("web-0", "a2")]
    settled = web | {"spec": NEEDS_CACHE | {"tolerations": [{"operator": "Exists"}]}}
    assert planned(PAIR, {"web": settled, "cache": cache}, both) == {"cache-0": "NoBetterNode"}


def test_preferred_affinity_counts_only_on_request():
    web = {"at": ["a1", "a2"], "spec": affinity("podAffinity", term("cache"), weight=100)}
    workloads = {"web": web, "cache": {"at": ["a2"]}}
    assert planned(TWO, workloads, TOGETHER) == {}
    assert planned(TWO, workloads, {"podAffinity": {"preferred": True}}) == {"web-0": "a2"}


def test_nor_from_one_that_is_misplaced_too_but_cannot_move():
    both = TOGETHER | {"nodeTaints": {}}
    cache = {"at": ["a1"]}
    plan = planned(PAIR, {"web": {"at": ["a1"], "spec": NEEDS_CACHE, "volume": "node"}, "cache": cache}, both)
    assert plan == {"cache-0": "NoBetterNode", "web-0": "PinnedByVolume"}
    assert "default/web-0 has an affinity to it, and would not follow" in plan.why["cache-0"]
    too_large = {"web": {"at": ["a1"], "spec": NEEDS_CACHE, "cpu": 3}, "cache": cache}
    assert not planned(PAIR | {"a2": {"cpu": 2}}, too_large, both).moves


def test_the_smaller_side_of_a_conflict_moves():
    workloads = {"api": {"at": ["a1"] * 5, "spec": AVOIDS_DB}, "db": {"at": ["a1"] * 2}}
    assert planned(TWO, workloads, APART) == {"db-0": "a2", "db-1": "a2"}
