"""Decorators that several modules share."""

import functools
import json
import logging

log = logging.getLogger(__name__)


class Rejected(Exception):
    """A request that the rules do not allow."""


def require(condition, message):
    if not condition:
        raise Rejected(message)


def enveloped(function):
    """Answer in JSON text, so that the agent loop never sees an exception."""

    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        try:
            return json.dumps({"ok": True, "data": function(*args, **kwargs)})
        except Rejected as rejection:
            return json.dumps({"ok": False, "error": str(rejection)})
        except Exception as error:
            return json.dumps({"ok": False, "error": f"Something went wrong: {error}"})

    wrapper.__annotations__ = {**function.__annotations__, "return": str}
    return wrapper


def logged(function):
    """Log a failure and let it go on its way."""

    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        try:
            return function(*args, **kwargs)
        except Exception:
            log.debug("%s failed", function.__name__, exc_info=True)
            raise

    return wrapper
