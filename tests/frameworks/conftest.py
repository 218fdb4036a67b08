from ..pytest_needle.discovery.conftest import project

__all__ = ["project"]
