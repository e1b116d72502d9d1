"""A real OpenID provider on loopback: the package oidc-provider."""

import base64
import contextlib
import json
from urllib.parse import urlencode, urlsplit

from .client import Answer, open_request
from .node import Node


class Provider(Node):
    """`clients` has each client's secret by its id. A token's subject is its client's id, and it
    may have the scopes "read" and "write"."""

    audience = "https://cordon.example"

    def __init__(self, clients, seconds=600):
        self.clients = clients
        settings = {"clients": clients, "seconds": seconds, "audience": self.audience}
        super().__init__("provider.js", json.dumps(settings))
        while not (line := self.read_line()).startswith("issuer "):
            pass  # The package prints notices first.
        self.issuer = line.split()[1]
        self.token_url = self.issuer + "/token"
        self.address = ("127.0.0.1", urlsplit(self.issuer).port)

    def token(self, client, **form):
        """A JWT access token. `resource` gives it another audience."""
        secret = base64.b64encode(f"{client}:{self.clients[client]}".encode()).decode()
        headers = {
            "Authorization": f"Basic {secret}",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        body = urlencode({"grant_type": "client_credentials", **form}).encode()
        connection = open_request(self.address, "POST", "/token", None, body, headers)
        with contextlib.closing(connection):
            return Answer(connection.getresponse()).expect(200).json["access_token"]
