"""One HTTP request to a prediction server."""

import asyncio
import html
import re
import socket
import ssl
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx

from cameo_ops.domain.reasons import RequestReason
from cameo_ops.domain.retry_after import seconds_to_wait
from cameo_ops.participants.profile import NUMBERINGS, Profile
from cameo_ops.participants.query import Query
from cameo_ops.participants.requests.addresses import PrivateAddressError, public_addresses

Fields = dict[str, list[str]]  # the values of each parameter of a form

_BUSY = (429, 502, 503, 504)
_LONGEST_RETRY_AFTER = 6 * 3600
_CONNECT_SECONDS = 10  # to one of several addresses
_HEADERS = {"User-Agent": "cameo-ops", "Accept-Encoding": "identity"}
_MOST_BYTES_READ, _BYTES_KEPT, _CHARACTERS_SHOWN = 1_000_000, 8_000, 200
# Also numbers too long for a character, since `html.unescape` raises on thousands of digits.
_MARKUP = re.compile(r"<(head|script|style)\b.*?(</\1>|$)|<[^<>]*>|&#\d{20,};?", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True)
class Outcome:
    """What came of one attempt to send a request."""

    http_status: int | None = None
    reason: RequestReason | None = None  # None if the server accepted
    detail: str = ""  # the status with the first words of the answer, or why there is none
    retry_after_seconds: float = 0  # as the server asked

    @property
    def is_outage(self) -> bool:
        """Whether the fault is the server's as a whole, and not this target's."""
        causes = RequestReason.UNREACHABLE, RequestReason.TIMED_OUT, RequestReason.PRIVATE_ADDRESS
        return self.reason in causes or self.http_status in _BUSY


def request_fields(profile: Profile, query: Query, reply_to: str) -> Fields:
    """A query as the form that a server takes. Its name is the title; the numbers of copies are never sent."""
    fields = {profile.title_parameter: [query.name], profile.email_parameter: [reply_to]}
    sequences = defaultdict(list)
    for number, chain in enumerate(query.chains, 1):
        name = f"{query.name}_{number}" if len(query.chains) > 1 else query.name
        header = f">{name}\n" if profile.sequence_format == "fasta" else ""
        sequences[profile.parameter_for(chain.type)].append(header + chain.bracketed)
    for parameter, values in sequences.items():
        fields |= _spread(parameter, values, profile.sequence_separator)
    if ligands := [text for compound in query.compounds if (text := compound.spelled(profile.ligand_format))]:
        fields |= _spread(profile.ligand_parameter, ligands, profile.ligand_separator)
    return {name: [value] for name, value in profile.extra_parameters.items()} | fields


def _spread(parameter: str, values: Sequence[str], separator: str | None) -> Fields:
    """Several values as numbered parameters, as one joined value, or as a repeated parameter."""
    for mark, first in NUMBERINGS.items():
        if mark in parameter:
            return {parameter.replace(mark, str(n)): [value] for n, value in enumerate(values, first)}
    return {parameter: [separator.join(values)] if separator else list(values)}


def send(
    profile: Profile,
    fields: Fields,
    timeout_seconds: float,
    model: tuple[str, bytes] | None = None,
    *,
    allows_private: bool,
) -> Outcome:
    """Send a request to a web server, once. Whatever goes wrong is in the outcome.

    `model` is the name and content of a file to judge, which makes the request a multipart POST.
    A redirect is never followed, so it cannot lead to a private address either.
    """
    try:
        response, body = asyncio.run(_ask(profile, fields, model, timeout_seconds, allows_private))
    except PrivateAddressError as error:
        return Outcome(reason=RequestReason.PRIVATE_ADDRESS, detail=str(error))
    except TimeoutError:
        return Outcome(reason=RequestReason.TIMED_OUT, detail=f"no answer in {timeout_seconds:g} s")
    except httpx.InvalidURL as error:
        return Outcome(reason=RequestReason.TOO_LONG, detail=f"{error}; register the server with POST")
    except (httpx.HTTPError, OSError, ValueError) as error:
        return Outcome(reason=RequestReason.UNREACHABLE, detail=str(error) or type(error).__name__)
    status = f"HTTP {response.status_code} {response.reason_phrase} {response.headers.get('location', '')}".strip()
    words = " ".join(html.unescape(_MARKUP.sub(" ", body.decode(errors="replace"))).split())
    detail = f"{status}: {words[:_CHARACTERS_SHOWN]}" if words else status
    if response.is_success or _points_to_job_page(response):
        return Outcome(response.status_code, detail=detail)
    wait = seconds_to_wait(response.headers.get("retry-after", ""), datetime.now(UTC), _LONGEST_RETRY_AFTER)
    return Outcome(response.status_code, RequestReason.HTTP_ERROR, detail, wait)


async def _ask(
    profile: Profile, fields: Fields, model: tuple[str, bytes] | None, seconds: float, allows_private: bool
) -> tuple[httpx.Response, bytes]:
    # httpx limits each read; only a limit on the whole stops a server that drips its answer.
    url, deadline = httpx.URL(profile.url), asyncio.get_running_loop().time() + seconds
    async with httpx.AsyncClient(verify=_tls(), timeout=None, headers=_HEADERS) as client:
        if model or profile.method == "multipart":
            parts: list[Any] = [(name, (None, value)) for name, values in fields.items() for value in values]
            upload = [(profile.model_parameter, model)] if model else []
            request = client.build_request("POST", url, files=parts + upload)
        elif profile.method == "get":
            request = client.build_request("GET", url.copy_merge_params(fields))
        else:
            request = client.build_request("POST", url, data=fields)
        async with asyncio.timeout_at(deadline):
            response = await (client.send(request, stream=True) if allows_private else _send_guarded(client, request))
        return response, await _start_of_body(response, deadline)


async def _send_guarded(client: httpx.AsyncClient, request: httpx.Request) -> httpx.Response:
    """Send to a public host only, at the very addresses that were checked: a second look-up could give others."""
    url = request.url
    host = url.raw_host.decode()
    resolved = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    *earlier, last = public_addresses(host, [str(address[0]) for *_, address in resolved])
    if {url.scheme, "all"} & getproxies().keys() and not proxy_bypass(host):  # the proxy does the connecting
        return await client.send(request, stream=True)
    request.extensions["sni_hostname"] = host  # the Host header is set already
    request.extensions["timeout"] = httpx.Timeout(None, connect=_CONNECT_SECONDS).as_dict()
    for address in earlier:
        request.url = url.copy_with(host=address)
        with suppress(httpx.ConnectError, httpx.ConnectTimeout):
            return await client.send(request, stream=True)
    request.url = url.copy_with(host=last)
    return await client.send(request, stream=True)


async def _start_of_body(response: httpx.Response, deadline: float) -> bytes:
    """The answer's first bytes. We read further, since hanging up kills a CGI script that has not queued its job."""
    body = bytearray()
    with suppress(TimeoutError, httpx.HTTPError, OSError):
        async with asyncio.timeout_at(deadline):
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > _MOST_BYTES_READ:
                    break
    await response.aclose()
    return bytes(body[:_BYTES_KEPT])


def _points_to_job_page(response: httpx.Response) -> bool:
    """Whether a web form has redirected us to the new job. A redirect to the same path is a move, and starts none."""
    if response.status_code == 302 and response.next_request:
        return response.next_request.url.path.rstrip("/") != response.url.path.rstrip("/")
    return response.status_code == 303


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()
