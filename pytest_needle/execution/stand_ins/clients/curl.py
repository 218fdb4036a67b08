"""curl_cffi, met at its handles: their options are the request, and libcurl is never asked to send it."""

from __future__ import annotations

import asyncio
import sys
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from pytest_needle.execution.stand_ins.clients import wire
from pytest_needle.execution.stand_ins.patching import Function, Patcher
from pytest_needle.execution.stand_ins.service import Service

# By failure: libcurl's error code and words.
_ERRORS = {"timeout": (28, "Operation timed out"), "refused": (7, "Failed to connect to the server")}
_NOTES = "_needle_options"


def connect(patcher: Patcher, service: Service) -> None:
    patcher.wrap("curl_cffi.curl:Curl.setopt", _noting)
    patcher.wrap("curl_cffi.curl:Curl.reset", _forgetting)
    patcher.wrap("curl_cffi.curl:Curl.getinfo", _informing)
    patcher.wrap("curl_cffi.curl:Curl.perform", partial(_sync, service))
    patcher.wrap("curl_cffi.aio:AsyncCurl.add_handle", partial(_async, service))


def _notes(handle: Any) -> dict[str, Any]:
    """The options that were set, and then what is told of the reply, by libcurl's names."""
    notes: dict[str, Any] = vars(handle).setdefault(_NOTES, {})
    return notes


def _noting(real: Function) -> Function:
    def setopt(handle: Any, option: Any, value: Any) -> Any:
        _notes(handle)[getattr(option, "name", "")] = value
        return real(handle, option, value)

    return setopt


def _forgetting(real: Function) -> Function:
    def reset(handle: Any) -> Any:
        _notes(handle).clear()
        return real(handle)

    return reset


def _informing(real: Function) -> Function:
    def getinfo(handle: Any, option: Any) -> Any:
        name = getattr(option, "name", "")
        return _notes(handle).get(name) if name in _notes(handle).get("told", ()) else real(handle, option)

    return getinfo


def _sync(service: Service, real: Function) -> Function:
    def perform(handle: Any, *args: Any, **kwargs: Any) -> Any:
        if _is_real(service, _notes(handle)):
            return real(handle, *args, **kwargs)
        if error := _answer(service, _notes(handle), is_blocking=True):
            raise error
        return None

    return perform


def _async(service: Service, real: Function) -> Function:
    def add_handle(multi: Any, handle: Any) -> Any:
        if _is_real(service, _notes(handle)):
            return real(multi, handle)
        loop = asyncio.get_running_loop()
        future = loop.create_future()
        error = _answer(service, _notes(handle), is_blocking=False)
        if error:
            future.set_exception(error)
        else:
            loop.call_soon(future.set_result, None)  # Other tasks run during a real request.
        return future

    return add_handle


def _is_real(service: Service, options: dict[str, Any]) -> bool:
    url = urlsplit(_text(options.get("URL", "")))
    if url.scheme not in wire.DEFAULT_PORTS or not url.hostname:  # The guard stops other protocols.
        return True
    return service.is_real_host(url.hostname, url.port or wire.DEFAULT_PORTS[url.scheme])


def _answer(service: Service, options: dict[str, Any], *, is_blocking: bool) -> Exception | None:
    url = _text(options["URL"])
    method = _text(options.get("CUSTOMREQUEST") or ("POST" if options.get("POST") else "GET"))
    lines = (_text(line).partition(":") for line in options.get("HTTPHEADER", ()))
    answer = service.answer(
        service.request_turn(method, url),
        tuple((name, value.strip()) for name, _, value in lines if value),
        options.get("POSTFIELDS") or b"",
        has_timeout=bool(options.get("TIMEOUT_MS") or options.get("LOW_SPEED_TIME")),
        is_blocking=is_blocking,
    )
    if answer.failure:
        code, words = _ERRORS[answer.failure]
        error: Exception = sys.modules["curl_cffi.curl"].CurlError(f"curl: ({code}) {words}", code=code)
        return error
    told = {"RESPONSE_CODE": answer.status, "EFFECTIVE_URL": url.encode()}
    options.update(told, told=tuple(told))
    for part, data in (("HEADER", wire.serialise(answer._replace(body=b""))), ("WRITE", answer.body)):
        if f"{part}DATA" in options:
            options[f"{part}DATA"].write(data)
        elif f"{part}FUNCTION" in options:
            options[f"{part}FUNCTION"](data)
    return None


def _text(value: str | bytes) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else value
