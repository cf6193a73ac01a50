import os

import pytest

# Keep Ray on loopback, and quiet.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


@pytest.fixture(scope="session")
def ray_home(tmp_path_factory):
    """Without this file in its HOME, Ray asks the clouds' metadata addresses where it runs."""
    folder = tmp_path_factory.mktemp("home")
    (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    return folder
