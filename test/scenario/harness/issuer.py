"""An OpenID issuer whose keys and documents a test can change, and which signs any claims."""

import functools
import json
import secrets
import time

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from .receiver import Receiver, Reply

AUDIENCE = "cordon"


@functools.cache
def rsa_key(bits=2048):
    return rsa.generate_private_key(65537, bits)


class Issuer(Receiver):
    """`published` has each public key by its id, and `discovery` is the discovery document."""

    def __init__(self):
        super().__init__()
        self.issuer = self.url.rstrip("/")
        self.discovery = {"issuer": self.issuer, "jwks_uri": self.url + "keys?set=1"}
        self.private, self.published, self.key_headers = {}, {}, {}
        self.reply = self.serve
        self.add_key("first")

    def serve(self, message):
        if message.target == "/.well-known/openid-configuration":
            return Reply(json.dumps(self.discovery).encode())
        keys = json.dumps({"keys": list(self.published.values())})
        return Reply(keys.encode(), headers=self.key_headers)

    def add_key(self, kid, key=None, **members):
        key = self.private[kid] = key or ec.generate_private_key(ec.SECP256R1())
        kind = jwt.get_algorithm_by_name("RS256" if isinstance(key, rsa.RSAPrivateKey) else "ES256")
        self.published[kid] = kind.to_jwk(key.public_key(), as_dict=True) | {"kid": kid, **members}

    def identity(self, subject):
        return {"issuer": self.issuer, "audience": AUDIENCE, "subject": subject}

    def token(self, subject, kid="first", alg="ES256", key=None, header=None, **claims):
        """A claim of None is left out."""
        now = int(time.time())
        usual = {"iss": self.issuer, "aud": AUDIENCE, "sub": subject, "iat": now, "exp": now + 600}
        claims = usual | {"jti": secrets.token_hex(8)} | claims
        payload = json.dumps({name: value for name, value in claims.items() if value is not None})
        key = None if alg == "none" else key or self.private[kid]
        return jwt.api_jws.encode(payload.encode(), key, alg, {"kid": kid, **(header or {})})

    def forged(self, subject, **options):
        """It names the issuer's key, and is signed by another."""
        return self.token(subject, key=ec.generate_private_key(ec.SECP256R1()), **options)
