"""The address of the commits between two revisions."""

import re
from urllib.parse import quote, urlsplit, urlunsplit

_SSH = re.compile(r"(?:ssh://)?git@([\w.-]+)[:/](.+)")


def range_url(repository: str, before: str, after: str) -> str:
    """A link in the manner of GitHub, GitLab or cgit. Empty if the repository has no web page."""
    by_ssh = _SSH.fullmatch(repository)
    if by_ssh:
        repository = f"https://{by_ssh[1]}/{by_ssh[2]}"
    try:
        parts = urlsplit(re.sub("^git://", "https://", repository))
    except ValueError:
        return ""
    server = parts.netloc.rpartition("@")[2]  # never a user's password
    if parts.scheme not in ("http", "https") or not server or not before or before == after:
        return ""
    home = urlunsplit((parts.scheme, server, parts.path.rstrip("/"), "", ""))
    before = quote(before, safe="")
    after = quote(after, safe="")
    if server == "git.postgresql.org":
        home = home.replace("/git/", "/cgit/")
    if server == "git.kernel.org" or "cgit" in home:
        return f"{home}/log/?qt=range&q={before}..{after}"
    if "gitlab" in server:
        return f"{home.removesuffix('.git')}/-/compare/{before}...{after}"
    return f"{home.removesuffix('.git')}/compare/{before}...{after}"
