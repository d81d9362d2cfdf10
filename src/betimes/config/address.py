"""This reads network addresses as people type them. Only `str(address)` is fit to show."""

import os
import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import quote, unquote, urlsplit

from betimes.core.errors import BetimesError

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_HOST = re.compile(r"(?P<name>\[[0-9a-fA-F:.]+\]|[\w.-]+)(:\d{1,5})?(?=[/?]|$)")
_PERCENT_ENCODED = re.compile(r"([\w.~!$&'()*+,;=:-]|%[0-9a-fA-F]{2})*", re.ASCII)


def is_address(text: str) -> bool:
    return "://" in text or bool(_VARIABLE.search(text))


def expanded(text: str) -> str:
    def value(found: re.Match[str]) -> str:
        if not os.environ.get(found[1]):
            raise BetimesError(f"the environment variable {found[1]} is not set")
        return os.environ[found[1]]

    return _VARIABLE.sub(value, text)


@dataclass(frozen=True)
class Address:
    """An address holds a server's location apart from its login."""

    scheme: str
    host: str  # with its port
    path: str = field(repr=False)  # some cameras take their password in it
    username: str = field(repr=False)
    passwords: tuple[str, ...] = field(repr=False)  # the likelier reading first

    @classmethod
    def parse(cls, url: str, schemes: tuple[str, ...], username: str = "", password: str = "") -> Self:
        """A password in the URL may be percent-encoded, or typed as it is."""
        scheme, _, rest = expanded(url).strip().partition("://")
        if scheme.lower() not in schemes:
            raise BetimesError(f"the address must begin with {' or '.join(f'{s}://' for s in schemes)}")
        host = _find_host(rest)
        if not host or int((host[2] or ":0")[1:]) > 65_535:
            raise BetimesError(f"the address must be like {schemes[0]}://user:password@host:port/path")
        user, _, typed = rest[: max(host.start() - 1, 0)].partition(":")
        readings = [unquote(typed), typed] if _PERCENT_ENCODED.fullmatch(typed) else [typed, unquote(typed)]
        passwords = (expanded(password),) if password else tuple(dict.fromkeys(readings))
        return cls(
            scheme.lower(), host[0], rest[host.end() :], expanded(username) or unquote(user), passwords
        )

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}"

    @property
    def hostname(self) -> str:
        return urlsplit(str(self)).hostname or ""

    @property
    def port(self) -> int | None:
        return urlsplit(str(self)).port

    def url(self, password: str | None = None) -> str:
        """With the user's name and this password, if one is given."""
        has_login = password is not None and (self.username or password)
        login = f"{quote(self.username, safe='')}:{quote(password or '', safe='')}@" if has_login else ""
        return f"{self.scheme}://{login}{self.host}{self.path}"


def _find_host(text: str) -> re.Match[str] | None:
    """A password may hold `@` and `/`, and so may a path. The host follows the last `@` before the path."""
    starts = [0, *(found.end() for found in re.finditer("@", text))]
    hosts = [host for start in starts if (host := _HOST.match(text, start))]
    for host, later in zip(hosts, hosts[1:], strict=False):
        is_plainly_host = "." in host["name"] or host["name"].startswith(("[", "localhost"))
        if host.start() == 0 and (is_plainly_host or not host[2]):
            return host
        if is_plainly_host and "=" in text[host.end() : later.start()]:
            return host
    return hosts[-1] if hosts else None
