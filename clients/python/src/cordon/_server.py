"""A private `cordon serve`, for experiments and tests."""

import contextlib
import importlib
import json
import os
import secrets
import select
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from ._client import AsyncClient, Client
from ._errors import CordonError
from ._wire import Json

PathLike = str | os.PathLike[str]
BANNER = "listening on "
PATIENCE = 30


class Server(Client):
    """The admin's client of a private server."""

    def __init__(
        self, url: str, token: str, binary: Path, process: subprocess.Popen[bytes]
    ) -> None:
        super().__init__(url, token, trust_env=False)
        self._binary, self._process = binary, process

    def stop(self) -> None:
        """Stops the server before its block ends, to see what a team does without it."""
        stop(self._process)

    def async_client(self) -> AsyncClient:
        return AsyncClient(self.url, self.token, trust_env=False)

    def verify(self, export: PathLike) -> Json:
        """The verdict of `cordon-verify` on an export, under this server's key."""
        name = "cordon-verify"
        verifier = shutil.which(self._binary.with_name(name)) or shutil.which(name)
        if verifier is None:
            raise CordonError(f"{name} is neither beside {self._binary} nor on the PATH")
        with tempfile.TemporaryDirectory() as folder:
            key = Path(folder, "key.pem")
            key.write_text(self.key())
            command: list[PathLike] = [verifier, Path(export).absolute(), "--key", key, "--json"]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
        if not done.stdout:
            raise CordonError(f"{name} gave no verdict: {done.stderr.strip()}")
        verdict: Json = json.loads(done.stdout)
        return verdict


def packaged() -> str | None:
    """The program that pip installed, unless this environment has only the client."""
    try:
        return str(importlib.import_module("cordon_programs").path("cordon"))
    except ModuleNotFoundError:
        return None


def find(binary: PathLike | None) -> Path:
    wanted = os.fspath(binary or os.environ.get("CORDON_BINARY") or packaged() or "cordon")
    found = shutil.which(os.path.expanduser(wanted))
    if found is None:
        raise CordonError(
            f"no program {wanted!r}: run `pip install .` at the top of Cordon's repository. "
            "Or build it with `deploy/run.sh build`, then name "
            "build/cordon in serve(binary=...) or CORDON_BINARY, or put it on the PATH"
        )
    return Path(found).resolve()


def stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(PATIENCE)
    except subprocess.TimeoutExpired:
        process.kill()


@contextlib.contextmanager
def serve(
    *flags: str,
    binary: PathLike | None = None,
    data: PathLike | None = None,
    env: Mapping[str, str] | None = None,
) -> Iterator[Server]:
    """Runs `cordon serve FLAGS` on a free loopback port. Without `data`, its runs go with it.

    It inherits no CORDON_* variable: those describe another server, with another store. Nor does
    it inherit OTEL_* variables. `env` gives it any that it should have.
    """
    program, token = find(binary), secrets.token_hex(32)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("CORDON_", "OTEL_"))}
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cordon-")))
        place: list[PathLike] = ["--listen", "127.0.0.1:0", "--data", data or folder / "data"]
        try:
            process = subprocess.Popen(
                [program, "serve", *place, *flags],
                env={**inherited, **(env or {}), "CORDON_ADMIN_TOKEN": token},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=stack.enter_context((folder / "log").open("wb")),
            )
        except OSError as error:
            raise CordonError(f"{program} did not start: {error.strerror}") from error
        stack.enter_context(process)
        stack.callback(stop, process)
        assert process.stdout
        ready = select.select([process.stdout], [], [], PATIENCE)[0]
        banner = process.stdout.readline().decode(errors="replace") if ready else ""
        if not banner.startswith(BANNER):
            log = (folder / "log").read_text(errors="replace").strip()
            if "error while loading shared libraries" in log:
                log += ". Install that library, or a wheel made by `deploy/run.sh wheel`"
            raise CordonError(f"{program} did not start: {log or 'it named no address'}")
        url = banner.removeprefix(BANNER).strip()
        yield stack.enter_context(Server(url, token, program, process))
