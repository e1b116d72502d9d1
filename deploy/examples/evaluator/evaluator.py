#!/usr/bin/env python3
"""An evaluator of natural-language scope. docs/intent.md has its protocol and its error rates.

It measures whether an action is on the topic of a description, and nothing more.
"""

import argparse
import contextlib
import json
import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from embedding import MODEL, Embedder

Json = dict[str, Any]

# Cosines, fitted by report.py.
OUTSIDE_BELOW, WITHIN_FROM = 0.13, 0.26
# Not probabilities: one is above Cordon's confidence_threshold and one is below.
SURE, UNSURE = 0.9, 0.5
MOST_BYTES = 1 << 20
MOST_CHARACTERS = 2000


def words_of(action: Json) -> str:
    parts = [action["action_type"], action["resource"]]
    parts += [f"{name} {value}" for name, value in action.get("parameters", {}).items()]
    return " ".join(re.findall(r"[^\W_]+", " ".join(parts)[:MOST_CHARACTERS])).lower()


def nearest(embedder: Embedder, action: Json, descriptions: list[str]) -> tuple[float, int]:
    """The cosine of the nearest description, and its number."""
    vector = embedder.embed(words_of(action))
    return max(
        (float(vector @ embedder.embed(text[:MOST_CHARACTERS])), number)
        for number, text in enumerate(descriptions, 1)
    )


def opinion(
    action: Json, cosine: float, low: float = OUTSIDE_BELOW, high: float = WITHIN_FROM
) -> Json:
    # To be on the topic is not reason enough to delete or administer something.
    if cosine >= high and action["action_type"] not in ("DELETE", "ADMIN"):
        return {"scope_match": "within", "scope_distance": 0, "confidence": SURE}
    if cosine < low:
        distance = min(1, 0.5 + 2 * (low - cosine))
        return {"scope_match": "outside", "scope_distance": distance, "confidence": SURE}
    # Cordon holds this for a person. An unsure "within" would be allowed.
    return {"scope_match": "boundary", "scope_distance": 0.5, "confidence": UNSURE}


class Handler(BaseHTTPRequestHandler):
    embedder: Embedder
    timeout = 2

    def do_POST(self) -> None:
        try:
            size = int(self.headers.get("Content-Length", 0))
            if not 0 < size <= MOST_BYTES:
                raise ValueError(f"the body must have 1 to {MOST_BYTES} bytes")
            question = json.loads(self.rfile.read(size))
            cosine, number = nearest(self.embedder, question["action"], question["descriptions"])
            reasoning = f"description {number} is the nearest, at a cosine of {cosine:.2f}"
            answer = opinion(question["action"], cosine) | {"reasoning_summary": reasoning}
            status = 200
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            status, answer = 400, {"error": f"expected an action and descriptions: {error!r:.200}"}
        body = json.dumps(answer).encode()
        with contextlib.suppress(ConnectionError):  # Cordon has stopped waiting.
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Keeps the log for what goes wrong."""


class Server(HTTPServer):
    request_queue_size = 128


def command_line(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", default=MODEL, help="or a folder with a copy of %(default)s")
    return parser


def load(model: str) -> Embedder:
    try:
        return Embedder(model)
    except Exception as error:  # tokenizers raises nothing narrower.
        sys.exit(f"cannot load the model {model}: {error}")


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--port", type=int, default=7422, help="on 127.0.0.1; 0 for a free one")
    options = parser.parse_args()
    Handler.embedder = load(options.model)
    Handler.embedder.embed("The first call is the slow one.")
    try:
        server = Server(("127.0.0.1", options.port), Handler)
    except (OSError, OverflowError) as error:
        sys.exit(f"cannot listen on port {options.port}: {error}")
    print(f"listening on http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
