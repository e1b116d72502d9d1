"""Holds both programs, and makes them commands of the Python environment.

This is apart from the package `cordon`, so that a command does not wait for the client's imports.
"""

import os
import signal
import sys


def path(name: str) -> str:
    """Where a program is. In an editable install, this package has more than one folder."""
    places = [os.path.join(folder, "bin", name) for folder in __path__]
    return next(filter(os.path.exists, places), places[0])


def become(name: str) -> None:
    """Replaces this process, so that signals, the exit status and /proc/self/exe are its own."""
    # Python ignores these, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(path(name), [name, *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"{name}: cannot run {path(name)}: {error.strerror}")


def cordon() -> None:
    become("cordon")


def cordon_verify() -> None:
    become("cordon-verify")
