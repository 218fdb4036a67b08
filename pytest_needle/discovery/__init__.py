"""From targets to tools: finding modules, importing those that matter, and reading their objects."""

from pytest_needle.discovery.adapters.protocol import Adapter
from pytest_needle.discovery.scan import Scan, discover, tools_in
from pytest_needle.discovery.search import ScanError
from pytest_needle.discovery.targets import locate

__all__ = ["Adapter", "Scan", "ScanError", "discover", "locate", "tools_in"]
