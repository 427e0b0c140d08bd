from tests.service.setup.conftest import (
    make_server,
    protocol,
    server,
    setup,
    stopped_t3,
    t3,
    t3_variables,
    t3poll,
)

__all__ = ["make_server", "protocol", "server", "setup", "stopped_t3", "t3", "t3_variables", "t3poll"]
