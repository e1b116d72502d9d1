"""Runs programs that are not Cordon's: compilers, packagers and validators."""

import os
import shlex
import subprocess

# For a build that tests packaging. The compiler then takes a fraction of the time.
UNOPTIMISED = {"CMAKE_BUILD_TYPE": "None", "SKBUILD_CMAKE_BUILD_TYPE": "None", "CFLAGS": "-O0 -w"}


def tool(*command, cwd=None, **variables):
    """Returns the output of a command that must succeed."""
    env = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def compile_against(prefix, source, program, *flags):
    """Builds a C program with what pkg-config says of the library under prefix."""
    [description] = prefix.glob("lib*/**/cordon-verify.pc")
    found = tool(
        "pkg-config", "--cflags", "--libs", "cordon-verify", PKG_CONFIG_LIBDIR=description.parent
    )
    strict = "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"
    rpath = f"-Wl,-rpath,{description.parents[1]}"
    tool("cc", *strict, *flags, source, "-o", program, rpath, *shlex.split(found))
    return program
