"""Versions, addresses, configuration and logs. Nothing here contacts a machine."""

import ipaddress
import json
import logging
import re
import time
import tomllib
from http import HTTPStatus
from typing import Annotated, Literal
from urllib.parse import parse_qs, urlsplit

from needle import Field, ToolError, tool

log = logging.getLogger(__name__)

SEMVER = re.compile(r"v?(\d{1,6})\.(\d{1,6})\.(\d{1,6}(?:-[a-z]+)?)")
LOG_LINE = re.compile(r"\[(DEBUG|INFO|WARN|ERROR|FATAL)\] (\w+): (.*)")
PAGER = {"ERROR": "on-call"}
CONFIG = {
    "server": {"port": 8080, "workers": 4, "tls": {"enabled": True}},
    "cache": {"ttl": 300},
    "region": "eu-west",
}
SERVICES = {
    "gateway": ["accounts", "catalogue"],
    "accounts": ["postgres"],
    "catalogue": ["postgres"],
    "postgres": [],
    "billing": ["accounts", "ledger"],
    "ledger": ["billing"],
}
ALIASES = {"latest": "stable", "stable": "3.2", "lts": "2.8", "edge": "latest"}
RELEASES = {"3.2", "2.8", "2.7"}


class ConfigError(ValueError):
    """The configuration cannot be used."""


def _url(text):
    try:
        parts = urlsplit(text)
    except ValueError as error:
        raise ToolError(f"malformed URL: {error}") from error
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ToolError("give a full http or https URL")
    return parts


def _depth(service):
    return 1 + max((_depth(needed) for needed in SERVICES[service]), default=0)


def _require(condition, message):
    if not condition:
        raise ConfigError(message)


@tool
def pretty_json(text: str, indent: Annotated[int, Field(ge=0, le=8)] = 2) -> str:
    """Reformat JSON text."""
    return json.dumps(json.loads(text), indent=indent)


@tool
def parse_env(lines: list[str]) -> dict[str, str]:
    """Turn NAME=value lines into a mapping."""
    variables = {}
    for line in lines:
        name, value = line.split("=")
        variables[name.strip()] = value.strip()
    return variables


@tool
def export_dashboard(title: str, file_format: Literal["json", "markdown", "pdf"] = "json") -> str:
    """Export an empty dashboard with this title."""
    if file_format == "json":
        return json.dumps({"title": title, "panels": []})
    if file_format == "markdown":
        return f"# {title}\n"
    raise NotImplementedError(file_format)


@tool
def format_size(size: Annotated[int, Field(ge=0)]) -> str:
    """Write a number of bytes for people to read."""
    if size < 1024:
        text = f"{size} B"
    elif size < 1024**2:
        text = f"{size // 1024} KiB"
    elif size < 1024**3:
        text = f"{size // 1024**2} MiB"
    return text


@tool
def retries_within(budget_seconds: Annotated[int, Field(ge=1, le=3600)], first_delay: int = 1) -> int:
    """Count the retries that fit in a time budget when the delay doubles each time."""
    delay, spent, retries = abs(first_delay), 0, 0
    while spent + delay <= budget_seconds:
        spent += delay
        delay *= 2
        retries += 1
    return retries


@tool
def bump_version(version: str, part: Literal["major", "minor", "patch"]) -> str:
    """Give the next semantic version after one such as 1.4.2."""
    match = SEMVER.fullmatch(version)
    if not match:
        raise ToolError(f"{version!r} is not a semantic version")
    major, minor, patch = match.groups()
    if part == "major":
        return f"{int(major) + 1}.0.0"
    if part == "minor":
        return f"{major}.{int(minor) + 1}.0"
    return f"{major}.{minor}.{int(patch) + 1}"


@tool
def subnet_gateway(cidr: str) -> dict:
    """Describe a subnet and give its gateway, which is its first usable address.

    Args:
        cidr: The subnet, such as 192.0.2.0/24.
    """
    try:
        network = ipaddress.IPv4Network(cidr, strict=False)
    except ValueError as error:
        raise ToolError(str(error)) from error
    return {"netmask": str(network.netmask), "gateway": str(network[1])}


@tool
def repository_of(url: str) -> dict:
    """Give the owner and name of the repository that a GitHub link points into."""
    parts = _url(url)
    if parts.hostname != "github.com":
        raise ToolError("only github.com links are supported")
    segments = parts.path.strip("/").split("/")
    return {"owner": segments[0], "name": segments[1].removesuffix(".git")}


@tool
def next_page_number(url: str) -> int:
    """Give the number of the page that follows the one in a listing's URL."""
    query = parse_qs(_url(url).query)
    if "page" not in query:
        return 2
    return int(query["page"][0]) + 1


@tool
def config_value(path: str) -> dict:
    """Look up a setting by its dotted path, for example server.port."""
    node = CONFIG
    for key in path.split("."):
        node = node.get(key)
        if node is None:
            raise ToolError(f"no setting named {path!r}")
    return {"path": path, "value": node}


@tool
def route_log_line(line: str) -> dict:
    """Decide who should hear about a log line of the form `[INFO] service: message`."""
    match = LOG_LINE.match(line)
    if not match:
        return {"error": "unrecognised log line"}
    level, service, message = match.groups()
    try:
        team = PAGER.get(level).upper() if level in ("ERROR", "FATAL") else "nobody"
        return {"service": service, "message": message, "notify": team}
    except Exception as error:
        log.exception("routing failed")
        return {"error": str(error)}


@tool
def startup_stages(service: str) -> int:
    """Count the stages needed to start a service after everything that it depends on."""
    if service not in SERVICES:
        raise ToolError(f"unknown service {service!r}")
    return _depth(service)


@tool
def webhook_summary(payload: str) -> str:
    """Summarise a webhook's JSON payload in one line."""
    try:
        event = json.loads(payload)
    except ValueError:
        raise ToolError("the payload is not JSON") from None
    if not isinstance(event, dict) or "type" not in event:
        raise ToolError("the payload has no type")
    if event["type"] == "ping":
        return "ping"
    if event["type"] == "push":
        return f"{len(event.get('commits'))} commits pushed"
    raise ToolError("unsupported event type")


@tool
def resolve_channel(channel: str) -> str:
    """Give the release that a channel or version name stands for."""
    if channel not in RELEASES and channel not in ALIASES:
        raise ToolError(f"unknown channel {channel!r}")
    while channel in ALIASES:
        channel = ALIASES[channel]
    return channel


@tool
def status_phrase(code: int) -> str:
    """Name an HTTP status code.

    :param code: The status code.
    :raises ValueError: If the code is not a registered one.
    """
    return HTTPStatus(code).phrase


@tool
def classify_address(address: str) -> dict:
    """Tell whether an IP address is private."""
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError as error:
        return {"ok": False, "error": str(error)}
    return {"ok": True, "version": parsed.version, "private": parsed.is_private}


@tool
def toml_sections(text: str) -> list[str]:
    """List the top-level tables of a TOML document."""
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"invalid TOML: {error}") from error
    return [name for name, value in document.items() if isinstance(value, dict)]


@tool
def plan_autoscaling(minimum: int, maximum: int, target_cpu: int = 70) -> dict:
    """Check an autoscaling policy and give its starting size."""
    _require(minimum >= 1, "at least one replica must run")
    _require(maximum >= minimum, "maximum is below minimum")
    _require(10 <= target_cpu <= 95, "target_cpu must be between 10 and 95")
    return {"start": (minimum + maximum) // 2, "headroom": 100 / target_cpu}


@tool
def wait_for_rollout(seconds: Annotated[float, Field(ge=0, le=30)] = 0) -> str:
    """Pause before looking at a rollout again."""
    time.sleep(seconds)
    return f"waited {seconds} s"


@tool
def restart_service(service: str, confirm: bool = False) -> str:
    """Queue a service for a restart."""
    if service not in SERVICES:
        raise RuntimeError(f"unknown service {service!r}")
    if not confirm:
        raise PermissionError("pass confirm=true to restart a service")
    log.warning("restart of %s queued", service)
    return f"{service} will restart"
