"""Keeps track of the operator's rights that no admission policy is proven to confine, for the metric and the log."""

import logging
from collections.abc import Container

from resettle.cluster.client.api import Api
from resettle.cluster.client.retries import is_transient
from resettle.cluster.rights import PATCH_RIGHTS, Right, prove_confined
from resettle.errors import ClusterError

log = logging.getLogger(__name__)


class Confinement:
    """A stolen token can use such a right, so it counts even if no policy has surge or steer on."""

    def __init__(self, api: Api) -> None:
        self.unproven: list[str] = []  # This list of features is replaced whole, so that any thread can read it.
        self._api = api

    def check(self, granted: Container[Right]) -> None:
        """Try only the rights that are granted, so that the default installation sends no patch."""
        unproven = []
        for feature, right in PATCH_RIGHTS.items():
            if right not in granted:
                continue
            try:
                prove_confined(self._api, feature)
            except ClusterError as error:
                log.log(logging.WARNING if is_transient(error) else logging.ERROR, "%s", error)
                unproven.append(feature)
        self.unproven = unproven
