"""The tool-calling loops in docs/calls.md, run with the real SDKs against a server on loopback."""

import json
import os
import re
import runpy
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "calls.md"


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Write the page's titled examples to files, and return a way to load one."""
    for name, code in re.findall(r'```python title="(.+?)"\n(.*?)```', PAGE.read_text("utf-8"), re.DOTALL):
        (tmp_path / name).write_text(code, "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    yield lambda name: runpy.run_path(tmp_path / name)
    sys.modules.pop("forecast", None)


@pytest.fixture
def server(monkeypatch):
    """Answer each request with the next of `replies`, and keep it in `requests`."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            body = json.dumps(server.replies.pop(0)).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.replies = [], []
        server.options = {
            "base_url": f"http://127.0.0.1:{server.server_port}",
            "api_key": "dummy",
            "max_retries": 0,
        }
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def test_openai_chat_loop(example, server):
    openai = pytest.importorskip("openai")

    def reply(content, **calls):
        tool_calls = [
            {"id": id, "type": "function", "function": {"name": "forecast", "arguments": arguments}}
            for id, arguments in calls.items()
        ]
        message = {"role": "assistant", "content": content, "tool_calls": tool_calls or None}
        return {"id": "chat", "choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}

    server.replies += [
        reply(None, cut='{"city": "Os', far='{"city": "Oslo", "days": 30}'),
        reply(None, good='{"city": "Oslo", "days": null}'),
        reply("Cold."),
    ]
    loop = example("openai_loop.py")
    with openai.OpenAI(**server.options) as client:
        assert loop["answer"](client, "a-model", "Weather in Oslo?") == "Cold."

    assert [request["tools"] for request in server.requests] == [loop["box"].definitions("openai-strict")] * 3
    messages = server.requests[-1]["messages"]
    assert [message["role"] for message in messages] == [
        "user",
        "assistant",
        "tool",
        "tool",
        "assistant",
        "tool",
    ]
    results = {
        message["tool_call_id"]: message["content"] for message in messages if message["role"] == "tool"
    }
    assert "JSON" in results["cut"]
    assert "days" in results["far"]
    assert json.loads(results["good"]) == [4, 5, 6]


def test_openai_responses_loop(example, server):
    openai = pytest.importorskip("openai")
    call = {"type": "function_call", "id": "item", "call_id": "call", "name": "forecast"}
    text = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Cold."}]}
    server.replies += [{"output": [call | {"arguments": '{"city": "Oslo", "days": 1}'}]}, {"output": [text]}]
    loop = example("responses_loop.py")
    with openai.OpenAI(**server.options) as client:
        assert loop["answer"](client, "a-model", "Weather in Oslo?") == "Cold."

    assert server.requests[-1]["tools"] == loop["box"].definitions("openai-responses")
    _, echoed, result = server.requests[-1]["input"]
    assert echoed.items() >= call.items()
    assert result == {"type": "function_call_output", "call_id": "call", "output": "[4]"}


def test_the_gemini_sdk_sends_the_interactions_form_unchanged(example, server):
    genai = pytest.importorskip("google.genai")
    box = example("forecast.py")["box"]
    server.replies.append({"id": "interaction", "status": "completed", "steps": []})
    options = {"base_url": server.options["base_url"]}
    with genai.Client(api_key="dummy", vertexai=False, http_options=options) as client:
        client.interactions.create(
            model="a-model", input="Weather?", tools=box.definitions("gemini-interactions")
        )
    assert [request["tools"] for request in server.requests] == [box.definitions("gemini-interactions")]


def test_anthropic_loop(example, server):
    anthropic = pytest.importorskip("anthropic")

    def reply(text, **calls):
        uses = [
            {"type": "tool_use", "id": id, "name": "forecast", "input": sent} for id, sent in calls.items()
        ]
        return {"type": "message", "role": "assistant", "content": [{"type": "text", "text": text}, *uses]}

    server.replies += [
        reply(
            "Let me look.", far={"city": "Oslo", "days": 30}, lost={"city": "Atlantis"}, good={"city": "Oslo"}
        ),
        reply("Cold."),
    ]
    loop = example("anthropic_loop.py")
    with anthropic.Anthropic(**server.options) as client:
        assert loop["answer"](client, "a-model", "Weather in Oslo?") == "Cold."

    assert server.requests[-1]["tools"] == loop["box"].definitions("anthropic-strict")
    _, echoed, results = server.requests[-1]["messages"]
    assert [block["type"] for block in echoed["content"]] == ["text", "tool_use", "tool_use", "tool_use"]
    far, lost, good = results["content"]
    assert (far["tool_use_id"], far["is_error"], "days" in far["content"]) == ("far", True, True)
    assert (lost["is_error"], "No station in Atlantis." in lost["content"]) == (True, True)
    assert (good["is_error"], json.loads(good["content"])) == (False, [4, 5, 6])
