from tests.t3.conftest import pass_time, protocol, simulator, t3_home, token_file

__all__ = ["pass_time", "protocol", "simulator", "t3_home", "token_file"]
