"""What an adapter does when a framework or a team gives it no place to stand."""

from importlib.metadata import version

from .._errors import CordonError


class Unsupported(CordonError):
    """The team has a channel that the adapter cannot guard, or the framework lacks a hook."""


def need_hooks(package: str, owner: object, *names: str) -> None:
    """Raises unless `owner` has each name. Overriding one that is gone would guard nothing."""
    for name in names:
        if not hasattr(owner, name):
            title = getattr(owner, "__name__", type(owner).__name__)
            raise Unsupported(
                f"{package} {version(package)} has no {title}.{name}, which Cordon needs to guard "
                "a team: install the version that the adapter's extra names"
            )
