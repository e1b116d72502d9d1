"""The exceptions, and which answer raises which."""

import httpx

REFUSALS = {
    "authority_chain_violation",
    "budget_exhausted",
    "defence_unavailable",
    "edge_absent",
    "permit_revoked",
    "purpose_out_of_scope",
    "retrieval_refused",
    "tool_refused",
}


class CordonError(Exception):
    """The base of this package's exceptions."""


class Unreachable(CordonError):
    """No whole answer came. The request may have taken effect."""


class ApiError(CordonError):
    """Cordon's answer was not a success. Match on `code`."""

    def __init__(self, status: int, code: str, detail: str, seq: int | None = None) -> None:
        super().__init__(status, code, detail, seq)
        self.status, self.code, self.detail, self.seq = status, code, detail, seq

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


class Refused(ApiError):
    """The graph, a policy, an intent or an outage stopped the action."""


class Held(ApiError):
    """The action did not run. It waits for a person, as hold number `hold`."""

    hold: int


class Withheld(ApiError):
    """The message arrived, but its reply was stopped. Do not send it again."""


def seq_of(answer: httpx.Response) -> int | None:
    seq = answer.headers.get("Cordon-Seq")
    return int(seq) if seq else None


def check(answer: httpx.Response) -> None:
    """Raises what an answer of Cordon's own stands for, unless it is a success."""
    status, seq = answer.status_code, seq_of(answer)
    if answer.headers.get("Cordon-Reply") == "withheld":
        raise Withheld(status, "withheld", "the message arrived, but its reply was stopped", seq)
    hold = answer.headers.get("Cordon-Held")
    if answer.is_success and not hold:
        return
    try:
        problem = answer.json()
        code, detail = str(problem["code"]), str(problem["detail"])
    except (ValueError, KeyError, TypeError):
        code, detail = "unexpected_answer", f"status {status}, without a problem of Cordon's"
    if hold:
        held = Held(status, "held", detail, seq)
        held.hold = int(hold)
        raise held
    raise (Refused if code in REFUSALS else ApiError)(status, code, detail, seq)
