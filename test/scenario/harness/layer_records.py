"""A sample of the layer contract's signed records."""

import hmac

from .evidence import canonical

KEY = b"a\0key\r\n"


def mac(key, data):
    return hmac.new(key, data, "sha256").hexdigest()


def signed(body):
    return body | {"signature": {"keyid": "k", "sig": mac(KEY, canonical(body))}}


def sample(allowed=1, size=3, guard="g"):
    verdicts = [
        {
            "guard": guard,
            "verdict": "allow" if n < allowed else "warn",
            "tool_name": "",
            "detail": "",
        }
        for n in range(size)
    ]
    guarantee = {"name": guard, "pass_rate": allowed / size, "sample_size": size}
    return dict.fromkeys(["run_id", "model_id", "inputs_hash", "policy_bundle_hash"], "x") | {
        "schema_version": 1,
        "ts": "2026-01-02T03:04:05Z",
        "verdicts": verdicts,
        "contract": {"assumes": ["a"], "guarantees": [guarantee]},
    }
