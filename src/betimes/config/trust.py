"""This decides which servers' certificates are accepted."""

import re
import socket
import ssl
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import certifi
import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InsecureRequestWarning
from urllib3.util.ssl_match_hostname import CertificateError, match_hostname

from betimes.core.errors import BetimesError
from betimes.core.files import typed_path

ADVICE = "set ca_file to its certificate, or verify = false to accept any"
_PEM = re.compile(f"{ssl.PEM_HEADER}.*?{ssl.PEM_FOOTER}", re.DOTALL)

warnings.filterwarnings("ignore", category=InsecureRequestWarning)  # the settings asked for it


class _Context(ssl.SSLContext):
    """A server must bear the name that was asked for, unless its very certificate is listed."""

    listed: frozenset[bytes] = frozenset()

    def wrap_socket(self, *arguments: Any, **options: Any) -> ssl.SSLSocket:
        connection = super().wrap_socket(*arguments, **options)
        if connection.getpeercert(binary_form=True) not in self.listed:
            try:
                match_hostname(connection.getpeercert(), options["server_hostname"])  # type: ignore[arg-type]
            except CertificateError:
                connection.close()
                raise ssl.SSLCertVerificationError("it is for another host") from None
        return connection


@dataclass(frozen=True)
class Trust:
    """By default it trusts the public authorities. A `ca_file` takes their place."""

    ca_file: Path | None = None
    verify: bool = True

    @classmethod
    def of(cls, folder: Path, ca_file: str, verify: bool) -> Self:
        if not ca_file:
            return cls(None, verify)
        if not verify:
            raise BetimesError("ca_file has no use with verify = false; keep one of them")
        trust = cls(typed_path(folder, ca_file).absolute())
        try:
            trust._context()
        except (ssl.SSLError, ValueError):
            raise BetimesError(f"ca_file {ca_file}: it holds no certificate in PEM form") from None
        except OSError as error:
            raise BetimesError(f"ca_file {ca_file}: {str(error.strerror).lower()}") from None
        return trust

    @property
    def bundle(self) -> str:
        # The GnuTLS in PyAV's wheels looks only in /etc/pki/tls/cert.pem, which most systems lack.
        return str(self.ca_file or certifi.where())

    def session(self) -> requests.Session:
        session = requests.Session()
        session.trust_env = False  # the environment could replace the bundle, or add a login
        session.verify = self.verify and self.bundle
        if self.verify:
            adapter = HTTPAdapter()
            adapter.init_poolmanager(4, 4, ssl_context=self._context(), assert_hostname=False)
            session.mount("https://", adapter)
        return session

    def listed_name(self, host: str, port: int, timeout: float) -> str | None:
        """Check a server and send it nothing. If its very certificate is listed, return a name on that."""
        context = self._context()
        with (
            socket.create_connection((host, port), timeout) as plain,
            context.wrap_socket(plain, server_hostname=host) as connection,
        ):
            if connection.getpeercert(binary_form=True) not in context.listed:
                return None
            fields: Any = connection.getpeercert()
        names = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
        names += [name for part in fields["subject"] for kind, name in part if kind == "commonName"]
        return names[0] if names else ""

    def _context(self) -> _Context:
        context = _Context(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False  # `wrap_socket` checks it
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # a listed certificate needs no issuer
        context.load_verify_locations(self.bundle)
        if self.ca_file:
            blocks = _PEM.findall(self.ca_file.read_text("latin-1"))
            context.listed = frozenset(map(ssl.PEM_cert_to_DER_cert, blocks))
        return context


def tls_failure(error: BaseException) -> str:
    """Say why a handshake failed, in words that hold no address and no secret."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        inner = (each for each in cause.args if isinstance(each, BaseException))
        cause = next(inner, cause.__cause__ or cause.__context__)
    if cause is None:
        return "it does not speak TLS 1.2 or later"
    return f"its certificate is not trusted: {getattr(cause, 'verify_message', cause.args[0])}; {ADVICE}"
