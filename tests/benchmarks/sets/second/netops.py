"""Planning aids for a campus network. They work on text and tables alone."""

import base64
import ipaddress
import json
import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from needle import Field, ToolError, tool

SERVICES = {"ssh": 22, "dns": 53, "http": 80, "ntp": 123, "https": 443}
RATE_UNITS = {"kbps": 1e3, "mbps": 1e6, "gbps": 1e9}
SEVERITIES = ("emerg", "alert", "crit", "err", "warning", "notice", "info", "debug")
RUNBOOK = {
    "ECONNRESET": "ConnectionResetError: the peer closed the session. Look at idle timers on the firewall.",
    "ETIMEDOUT": "TimeoutError: nothing answered. Look at routes and access lists.",
    "NOFACTS": "AttributeError: 'NoneType' object has no attribute 'get' in a playbook means no facts.",
}

vlans: dict[int, str] = {1: "default"}
access_ports: dict[str, int] = {}


def _network(cidr: str) -> ipaddress.IPv4Network:
    try:
        return ipaddress.IPv4Network(cidr, strict=False)
    except ValueError as exc:
        raise ToolError(f"Not an IPv4 network: {exc}") from exc


@tool
def filter_config(lines: list[str], pattern: Annotated[str, Field(max_length=40)]) -> list[str]:
    """Keep the lines of a device configuration that start with a regular expression."""
    wanted = re.compile(pattern, re.IGNORECASE)
    return [line for line in lines if wanted.match(line[:20])]


@tool(name="decode_banner", description="Decode the base64 login banner stored in a device backup.")
def _decode_banner(encoded: str) -> str:
    return base64.b64decode(encoded.encode()).decode("utf-8", errors="replace")


@tool
def subnet_plan(cidr: str) -> dict:
    """Suggest a gateway and a DHCP range for an IPv4 subnet such as 10.20.0.0/24."""
    if "/" not in cidr:
        raise ToolError("Include the prefix length.")
    network = _network(cidr)
    if not network.is_private:
        raise ToolError("Only private ranges are planned here.")
    return {"gateway": str(network[1]), "dhcp_from": str(network[2]), "dhcp_to": str(network[-2])}


@tool
def proxy_rule(url: str) -> str:
    """Write the proxy allow rule for a URL, e.g. https://updates.example.org:8443/feed."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "Error: that is not a URL"
    if parts.scheme not in ("http", "https"):
        return "Error: only http and https go through the proxy"
    if not parts.hostname:
        return "Error: the URL has no host"
    return f"allow {parts.hostname} port {parts.port or SERVICES[parts.scheme]}"


@tool
def render_acl(rules_json: str) -> list[str]:
    """Turn firewall rules into access-list lines.

    Args:
        rules_json: A JSON array of rules, like [{"action": "permit", "service": "ssh"}].
    """
    try:
        rules = json.loads(rules_json)
    except (ValueError, RecursionError):
        raise ToolError("The rules are not valid JSON.") from None
    if not isinstance(rules, list):
        raise ToolError("The rules must be an array.")
    lines = []
    try:
        for rule in rules:
            action, service = rule.get("action"), str(rule.get("service"))
            if action in ("permit", "deny") and service in SERVICES:
                lines.append(f"{action} ip any any eq {SERVICES[service]}")
            else:
                lines.append("remark skipped a rule with an unknown action or service")
    except Exception as exc:
        raise ToolError(f"Could not render the rules: {exc}") from exc
    return lines


@tool
def normalise_mac(address: str, style: Literal["colon", "cisco"] = "colon") -> str:
    """Rewrite a MAC address such as 00-1A-2B-3C-4D-5E in one style."""
    digits = re.sub(r"[-:. ]", "", address).lower()
    if not re.fullmatch(r"[0-9a-f]{12}", digits):
        raise ValueError("a MAC address has twelve hexadecimal digits")
    width, joint = (2, ":") if style == "colon" else (4, ".")
    return joint.join(digits[i : i + width] for i in range(0, 12, width))


@tool
def subnets_overlap(first: str, second: str) -> dict[str, Any]:
    """Whether two networks, IPv4 or IPv6, share addresses (e.g. 10.0.0.0/8 and 10.4.0.0/16)."""
    try:
        a, b = (ipaddress.ip_network(text, strict=False) for text in (first, second))
    except Exception as exc:
        return {"error": str(exc)}
    return {"overlap": a.version == b.version and a.overlaps(b)}


@tool
def transfer_seconds(megabytes: Annotated[float, Field(ge=0, le=1e9)], link: str) -> float:
    """How long a copy takes over a link whose speed is written like "100 Mbps"."""
    match = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]{1,3})?) ?([a-z]+)", link.lower())
    if not match or match[2] not in RATE_UNITS or not float(match[1]):
        raise ToolError("Give a speed above zero in kbps, Mbps or Gbps.")
    return megabytes * 8e6 / (float(match[1]) * RATE_UNITS[match[2]])


@tool
def runbook_entry(code: Literal["ECONNRESET", "ETIMEDOUT", "NOFACTS"]) -> dict:
    """Look up what the runbook says about a failure seen in the automation logs."""
    return {"code": code, "explanation": RUNBOOK[code]}


@tool
def syslog_priority(priority: Annotated[int, Field(ge=0, le=191)]) -> tuple[int, str]:
    """Split a syslog PRI value into facility number and severity."""
    facility, severity = divmod(priority, 8)
    return facility, SEVERITIES[severity]


@tool
def create_vlan(vlan_id: Annotated[int, Field(ge=2, le=4094)], name: str) -> dict:
    """Add a VLAN to the planned switch configuration."""
    if vlan_id in vlans:
        raise ToolError(f"VLAN {vlan_id} exists.")
    vlans[vlan_id] = name
    return {"vlan_id": vlan_id, "name": name}


@tool
def assign_port(port: Annotated[int, Field(ge=1, le=48)], vlan_id: int) -> str:
    """Put an access port in a VLAN."""
    if vlan_id not in vlans:
        raise ToolError("Create the VLAN first.")
    access_ports[f"Gi1/0/{port}"] = vlan_id
    return f"Gi1/0/{port} is in VLAN {vlan_id}"


@tool
def delete_vlan(vlan_id: int) -> dict:
    """Remove a VLAN from the plan and release its ports."""
    if vlan_id == 1 or vlan_id not in vlans:
        raise ToolError("That VLAN cannot be deleted.")
    released = []
    for port, member in access_ports.items():
        if member == vlan_id:
            del access_ports[port]
            released.append(port)
    return {"deleted": vlans.pop(vlan_id), "released": released}
