"""Serving the console, and the addresses by which it is reached."""

import ipaddress
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import uvicorn
from fastapi import FastAPI

from rig.errors import RealBlurError

LOOPBACK = "127.0.0.1"


@contextmanager
def serving(app: FastAPI, port: int, beyond_loopback: bool = False) -> Iterator[int]:
    """Serves on a thread, and gives the port."""
    try:
        listener = socket.create_server(("0.0.0.0" if beyond_loopback else LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise RealBlurError(f"cannot listen on port {port}: {cause}. Name another with --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio does this only for its own sockets.
    config = uvicorn.Config(app, ws="none", lifespan="off", log_level="error", timeout_graceful_shutdown=5)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    with listener:
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


def network_addresses() -> list[str]:
    """This computer's addresses that a phone could reach."""
    links = psutil.net_if_stats()
    return [
        entry.address
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if entry.family == socket.AF_INET and not ipaddress.ip_address(entry.address).is_loopback
        if name not in links or links[name].isup
    ]
