"""One call over T3's WebSocket, with the deadline, size limit and trust of any other request to it."""

import json
import socket
import ssl
import time
from collections.abc import Mapping
from urllib.parse import urlsplit

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import connect

from t3poll import __version__
from t3poll.support.system.certificates import trust
from t3poll.support.text import one_line
from t3poll.support.web import DEADLINE, SIZE_LIMIT, NoAnswer
from t3poll.t3.server import T3Server


def call(server: T3Server, method: str, payload: Mapping[str, object]) -> Mapping[str, object]:
    """The `Exit` or `Defect` message that ends the call."""
    request = json.dumps({"_tag": "Request", "id": "1", "tag": method, "headers": [], "payload": payload})
    for headers in server.authorisations():
        try:
            return _exchange(server, headers, request)
        except InvalidStatus as error:
            if (status := error.response.status_code) == 403:
                break
            if status != 401:
                raise NoAnswer(f"T3 did not open its socket (HTTP {status}).") from None
        except ConnectionClosed:
            raise NoAnswer("T3 closed its socket without an answer.") from None
        except TimeoutError:
            raise NoAnswer(f"No answer from T3's socket: it took over {DEADLINE:g} s.") from None
        except (OSError, ValueError, WebSocketException) as error:
            # Only the system's words are safe to quote: the library's can repeat a header.
            cause = (isinstance(error, OSError) and error.strerror) or type(error).__name__
            if isinstance(error, ssl.SSLCertVerificationError):
                cause = f"its certificate is not trusted ({error.verify_message})"
            raise NoAnswer(f"No answer from T3's socket: {one_line(cause)}.") from None
    raise server.refusal()


def _exchange(server: T3Server, headers: Mapping[str, str], request: str) -> Mapping[str, object]:
    deadline = time.monotonic() + DEADLINE
    origin = urlsplit(server.origin)
    is_secure = origin.scheme == "https"
    port = origin.port or (443 if is_secure else 80)
    # Given a socket, the library takes no proxy from the environment and follows no redirect.
    with (
        socket.create_connection((origin.hostname, port), DEADLINE) as line,
        connect(
            f"{'wss' if is_secure else 'ws'}://{origin.netloc}/ws?orchestrationProtocol=2",
            sock=line,
            ssl=trust(server.authorities, None) if is_secure else None,
            additional_headers=headers,
            user_agent_header=f"t3poll/{__version__}",
            compression=None,
            open_timeout=deadline - time.monotonic(),
            ping_interval=None,
            close_timeout=1,
            max_size=SIZE_LIMIT,
        ) as connection,
    ):
        connection.send(request)
        while (left := deadline - time.monotonic()) > 0:
            batch = json.loads(connection.recv(left))
            for message in batch if isinstance(batch, list) else [batch]:
                if isinstance(message, dict) and message.get("_tag") in ("Exit", "Defect"):
                    return message
    raise TimeoutError
