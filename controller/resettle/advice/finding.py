"""One piece of advice."""

from typing import NamedTuple

from resettle.model.codes import AdviceCode


class Finding(NamedTuple):
    code: AdviceCode
    object: str  # Such as shop/Deployment/web, or StorageClass/standard.
    message: str  # The evidence.
    fix: str
    pods: int  # How many it concerns, which ranks the findings of one code.
    snippet: str | None = None
    operator: str | None = None  # What manages the object, such as Cluster db.
