import pytest

import reaxis


@pytest.fixture(scope="session")
def client(server):
    with reaxis.Client(server.address, timeout=120) as shared:
        yield shared
