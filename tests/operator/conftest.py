import pytest

from tests.operator.harness import Installation


@pytest.fixture
def site(plane, tmp_path):
    """Where resettle can be installed and its operator started. A test that fails shows the operators' logs."""
    installation = Installation(plane, tmp_path)
    yield installation
    installation.close()
    print(installation.logs())
