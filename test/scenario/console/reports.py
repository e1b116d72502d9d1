"""Reading report.html without a browser."""

import html
import re

HOSTILE = "</script><img src=x onerror=alert(1)>'\"&amp;$s<!--"


def words(markup):
    spaced = re.sub(r"<(li|td|th|p|div)\b[^>]*>", " ", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", spaced)).split())


def sections(page):
    """The words of the headline and of each section, by id."""
    found = re.findall(r"<(section|p) id=(\w+)[^>]*>(.*?)</\1>", page, re.S)
    return {name: words(text) for _, name, text in found}
