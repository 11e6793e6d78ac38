"""The two answers that Aodh needs from Gnocchi to accept an alarm. It has no metrics."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PLAIN = ["mean", "sum", "last", "max", "min", "std", "median", "first", "count"]
METHODS = PLAIN + [f"{percent}pct" for percent in range(1, 100)]


class Gnocchi(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path.rstrip("/") == "/v1/capabilities":
            rates = [f"rate:{method}" for method in METHODS]
            self.reply(200, {"aggregation_methods": METHODS + rates})
        else:
            self.reply(404, {"description": "Not found"})

    def do_POST(self) -> None:
        # Aodh tries out an alarm's query, and accepts that no metric matches yet.
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.reply(404, {"description": "Metrics not found"})

    def reply(self, status: int, body: object) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Gnocchi).serve_forever()
