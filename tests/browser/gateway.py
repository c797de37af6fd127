"""A reverse proxy on loopback that strips a prefix, and buffers each body before forwarding it."""

import http.server
import threading

PREFIX = "/tools/rgraph"


class Gateway(http.server.ThreadingHTTPServer):
    """Blocks each request that has a body while the `forwarding_enabled` event is clear."""

    request_queue_size = 64

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), ProxyHandler)
        self.api, self.forwarding_enabled = server.api, threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.forwarded_requests = []
        self.forwarding_enabled.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.forwarding_enabled.set()
        self.shutdown()
        self.server_close()


class ProxyHandler(http.server.BaseHTTPRequestHandler):
    def forward_request(self):
        if not self.path.startswith(PREFIX):
            return self.send_error(404)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        if body:
            self.server.forwarding_enabled.wait()
        reply = self.server.api.send(self.command, self.path[len(PREFIX):] or "/", body)
        self.server.forwarded_requests.append((self.command, reply.status))
        self.send_response(reply.status)
        for name in ("Content-Type", "Content-Security-Policy"):
            self.send_header(name, reply.headers.get(name, ""))
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_POST = do_DELETE = forward_request

    def log_message(self, *_):
        pass
