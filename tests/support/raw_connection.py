"""A raw TCP connection to the server under test, for malformed, partial and slow requests."""

import http.client
import socket

from support.client import TIMEOUT_SECONDS, Reply


class RawConnection:
    def __init__(self, server, receive_buffer=None):
        self.socket = socket.socket()
        self.socket.settimeout(TIMEOUT_SECONDS)
        if receive_buffer:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        self.socket.connect(("127.0.0.1", server.port))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)
        return self

    def send_headers(self, method, path, *headers):
        """Sends the request line and headers. Each header is a complete line without CRLF."""
        lines = [f"{method} {path} HTTP/1.1", "Host: localhost", *headers, "", ""]
        return self.send("\r\n".join(lines).encode("latin-1"))

    def read_reply(self, method="GET"):
        with http.client.HTTPResponse(self.socket, method=method) as response:
            response.begin()
            return Reply(response.status, response.headers, response.read())

    def is_closed_by_server(self):
        """Blocks until the server closes the connection (True) or sends data (False)."""
        try:
            return self.socket.recv(1) == b""
        except ConnectionError:
            return True
