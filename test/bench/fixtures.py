"""Large data folders, made through the API and kept until the database's layout changes."""

import contextlib
import hashlib
import shutil
import sys

from rig import CACHE, HERE, Cordon, Run, Variant, folder, nginx


def copy_of(stack, fill, size):
    """A data folder of the caller's own, as fill(cordon, upstream port, size) left it."""
    layout = b"".join(f.read_bytes() for f in sorted(HERE.parents[1].glob("migrations/*.sql")))
    kept = CACHE / f"{fill.__name__}-{size}-{hashlib.sha256(layout).hexdigest()[:8]}"
    if not kept.exists():
        print(f"Making {kept.name}", file=sys.stderr)
        data = folder(stack) / "data"
        with contextlib.ExitStack() as making:
            fill(Cordon(making, Variant(), data), nginx(making), size)
        data.rename(kept)
    return shutil.copytree(kept, folder(stack) / "data")


def deliveries(cordon, behind, size):
    """The sealed run `large`, with that many deliveries and the few that were then in flight."""
    run = Run(cordon, behind, runId="large")
    run.load(256, count=size // 2, seconds=1200)
    run.call("/seal", {})


def finished_runs(cordon, behind, size):
    for _ in range(size):
        run = Run(cordon, behind)
        cordon.call(*run.routes()[0], {})
        run.call("/seal", {})
