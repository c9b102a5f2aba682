import os

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(scope="module")
def cluster():
    from one_node_slurm import CannotStart, Slurm  # It imports support, so not before the above.

    with Slurm() as slurm:
        try:
            slurm.start()
        except CannotStart as reason:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no Slurm: {reason}")
        yield slurm
