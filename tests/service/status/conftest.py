from pathlib import Path

import pytest

from t3poll.service.status import status


@pytest.fixture
def ask(world):
    return lambda **options: status(world.pull.url, Path.cwd(), **options)
