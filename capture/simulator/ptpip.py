"""A PTP/IP server on loopback, and the protocol's plain data types. All integers are little-endian."""

import socket
import struct
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from io import BufferedReader

OK, GENERAL_ERROR, NOT_SUPPORTED, BAD_HANDLE, BUSY = 0x2001, 0x2002, 0x2005, 0x2009, 0x2019
_HELLO, _HELLO_REPLY, _EVENT_HELLO, _EVENT_HELLO_REPLY, _REQUEST, _RESPONSE, _EVENT = 1, 2, 3, 4, 6, 7, 8
_DATA_START, _DATA_END = 9, 12
_DATA_FOLLOWS = 2

Reply = tuple[int, bytes | None]
Handler = Callable[[int, tuple[int, ...], bytes], Reply | None]
"""From an operation, its parameters and its data. None never answers, and ConnectionError drops the link."""


def text(value: str) -> bytes:
    return bytes([len(value) + 1]) + f"{value}\0".encode("utf-16-le") if value else b"\0"


def codes(values: Sequence[int]) -> bytes:
    return struct.pack(f"<I{len(values)}H", len(values), *values)


class Server:
    """Serves one client at a time, as a USB device does."""

    def __init__(self, name: str, handler: Handler) -> None:
        self._name, self._handler = name, handler
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._links: list[socket.socket] = []
        self._events: socket.socket | None = None
        self._client, self._answering = threading.Lock(), threading.Lock()
        self._closed = False
        self.port = self._listener.getsockname()[1]
        self.path = f"ptpip:127.0.0.1:{self.port}:{self.port}"  # libgphoto2 needs the event port named too.
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        # Between two answers, so that a file that the body counts as sent was sent.
        answered = self._answering.acquire(timeout=5)
        for link in (self._listener, *self._links):
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)
        self._closed = True
        if answered:
            self._answering.release()
        self._listener.close()

    def announce(self, event: int, parameter: int) -> None:
        if events := self._events:
            with suppress(OSError):
                _send(events, _EVENT, struct.pack("<HII", event, 0xFFFFFFFF, parameter))

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                link, _ = self._listener.accept()
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._links.append(link)
                threading.Thread(target=self._serve, args=(link,), daemon=True).start()

    def _serve(self, link: socket.socket) -> None:
        with link, link.makefile("rb") as stream, suppress(OSError, struct.error):
            kind, _ = _receive(stream)
            if kind == _EVENT_HELLO:
                _send(link, _EVENT_HELLO_REPLY)
                self._events = link
                stream.read()
            elif kind == _HELLO and self._client.acquire(timeout=1):
                try:
                    name = f"{self._name}\0".encode("utf-16-le")
                    _send(link, _HELLO_REPLY, struct.pack("<I16x", 1) + name + struct.pack("<I", 0x10000))
                    while (packet := _receive(stream))[0] == _REQUEST:
                        with self._answering:
                            if not self._closed:
                                _transact(link, stream, packet[1], self._handler)
                finally:
                    self._client.release()
        self._links.remove(link)


def _transact(link: socket.socket, stream: BufferedReader, payload: bytes, handler: Handler) -> None:
    phase, operation, transaction = struct.unpack_from("<IHI", payload)
    parameters = struct.unpack_from(f"<{(len(payload) - 10) // 4}I", payload, 10)
    data = b""
    if phase == _DATA_FOLLOWS:
        (size,) = struct.unpack_from("<Q", _receive(stream)[1], 4)
        while len(data) < size:
            data += _receive(stream)[1][4:]
    if reply := handler(operation, parameters, data):
        status, content = reply
        if content is not None:
            _send(link, _DATA_START, struct.pack("<IQ", transaction, len(content)))
            _send(link, _DATA_END, struct.pack("<I", transaction) + content)
        _send(link, _RESPONSE, struct.pack("<HI", status, transaction))


def _send(link: socket.socket, kind: int, payload: bytes = b"") -> None:
    link.sendall(struct.pack("<II", 8 + len(payload), kind) + payload)


def _receive(stream: BufferedReader) -> tuple[int, bytes]:
    size, kind = struct.unpack("<II", stream.read(8))
    return kind, stream.read(size - 8)
