"""Python runs this at start-up during `make test`. It refuses to reach another host, and logs each attempt."""

import os
import socket
import sys
from pathlib import Path
from typing import Any

THIS_MACHINE = {None, "", "localhost", "127.0.0.1", "::1", "0.0.0.0", socket.gethostname()}


def refuse_other_hosts(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in THIS_MACHINE:
        with Path(os.environ["SHIFTNB_OFFLINE_LOG"]).open("a", encoding="utf-8") as log:  # in case the error is caught
            print(host, "from", os.environ.get("PYTEST_CURRENT_TEST", "a notebook"), file=log)
        raise OSError(f"make test does not use the network, and {host} was asked for.")


sys.addaudithook(refuse_other_hosts)
