"""Reading report.html without a browser."""

import html
import os
import re
import subprocess

from harness import cordon
from harness.programs import BUILD

HOSTILE = "</script><img src=x onerror=alert(1)>'\"&amp;$s<!--"


def words(markup):
    spaced = re.sub(r"<(li|td|th|p|div)\b[^>]*>", " ", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", spaced)).split())


def sections(page):
    """The words of the headline and of each section, by id."""
    found = re.findall(r"<(section|p) id=(\w+)[^>]*>(.*?)</\1>", page, re.S)
    return {name: words(text) for _, name, text in found}


def verdict_on(*args, **options):
    """As reason() gives it."""
    page = cordon("report", *args, **options).stdout
    word, code = re.search(r"(Allowed|Denied) <code>(\w+)", page).groups()
    assert (word == "Denied") == (next(iter(sections(page))) == "verdict")
    return "allow" if word == "Allowed" else code


def pasted(page, folder):
    """The exit code of the page's command, in a shell."""
    command = html.unescape(re.search(r"id=check>.*?<pre>(.*?)</pre>", page, re.S)[1])
    env = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    shell = ["sh", "-c", command]
    return subprocess.run(shell, cwd=folder, env=env, capture_output=True, check=False).returncode
