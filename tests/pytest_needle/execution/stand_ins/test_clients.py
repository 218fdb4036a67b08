import os
import socket
import ssl
import subprocess
import sys
import textwrap
from functools import partial

import pytest

HTTPX = """
    import {0}
    def post(url, timeout=5):
        return {0}.post(url, json={{"title": "a"}}, timeout=timeout).raise_for_status().json()
"""
ASYNC_HTTPX = """
    import {0}
    async def post(url, timeout=5):
        async with {0}.AsyncClient(timeout=timeout) as client:
            async with client.stream("POST", url, json={{"title": "a"}}) as response:
                response.raise_for_status()
                return json.loads(b"".join([part async for part in response.aiter_bytes()]))
"""
# The source, and the exceptions for status 500, a timeout and a refused connection.
CLIENTS = {
    "httpx": (HTTPX.format("httpx"), "HTTPStatusError ReadTimeout ConnectError"),
    "httpx2": (HTTPX.format("httpx2"), "HTTPStatusError ReadTimeout ConnectError"),
    "httpx-async": (ASYNC_HTTPX.format("httpx"), "HTTPStatusError ReadTimeout ConnectError"),
    "httpx2-async": (ASYNC_HTTPX.format("httpx2"), "HTTPStatusError ReadTimeout ConnectError"),
    "requests": (
        """
        import requests
        def post(url, timeout=5):
            response = requests.post(url, json={"title": "a"}, timeout=timeout, stream=True)
            response.raise_for_status()
            return json.loads(b"".join(response.iter_content(3)))
        """,
        "HTTPError ReadTimeout ConnectionError",
    ),
    "urllib3": (
        """
        import urllib3
        def post(url, timeout=5):
            pool = urllib3.PoolManager(retries=False, timeout=timeout)
            response = pool.request("POST", url, body='{"title": "a"}')
            if response.status != 200:
                raise RuntimeError(response.status)
            return json.loads(response.data)
        """,
        "RuntimeError ReadTimeoutError NewConnectionError",
    ),
    "urllib": (
        """
        from urllib.request import urlopen
        def post(url, timeout=5):
            with urlopen(url, b'{"title": "a"}', timeout) as response:
                return json.load(response)
        """,
        "HTTPError TimeoutError URLError",
    ),
    "http.client": (
        """
        import http.client
        def post(url, timeout=5):
            scheme, _, host, path = url.split("/", 3)
            kind = http.client.HTTPSConnection if scheme == "https:" else http.client.HTTPConnection
            connection = kind(host, timeout=timeout)
            connection.request("POST", "/" + path, '{"title": "a"}')
            response = connection.getresponse()
            if response.status != 200:
                raise RuntimeError(response.status)
            return json.loads(response.read().decode())
        """,
        "RuntimeError TimeoutError ConnectionRefusedError",
    ),
    "httplib2": (
        """
        import httplib2
        httplib2.RETRIES = 1
        def post(url, timeout=5):
            response, content = httplib2.Http(timeout=timeout).request(url, "POST", '{"title": "a"}')
            if response.status != 200:
                raise RuntimeError(response.status)
            return json.loads(content)
        """,
        "RuntimeError TimeoutError ConnectionRefusedError",
    ),
    "aiohttp": (
        """
        import aiohttp
        async def post(url, timeout=5):
            async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=timeout)) as session:
                async with session.post(url, json={"title": "a"}, raise_for_status=True) as response:
                    return await response.json()
        """,
        "ClientResponseError TimeoutError ClientConnectorError",
    ),
    "curl_cffi": (
        """
        from curl_cffi import requests
        def post(url, timeout=5):
            response = requests.post(url, json={"title": "a"}, timeout=timeout)
            response.raise_for_status()
            return response.json()
        """,
        "HTTPError Timeout ConnectionError",
    ),
    "curl_cffi-async": (
        """
        from curl_cffi import requests
        async def post(url, timeout=5):
            async with requests.AsyncSession() as session:
                response = await session.post(url, json={"title": "a"}, timeout=timeout)
            response.raise_for_status()
            return response.json()
        """,
        "HTTPError Timeout ConnectionError",
    ),
}
URL = "https://127.0.0.1:9/notes?draft=1#part"


def source_of(client):
    pytest.importorskip(client.removesuffix("-async"))
    return textwrap.dedent(CLIENTS[client][0])


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_is_answered_and_logged_and_fails_in_its_own_way(bench, client):
    tools = bench(source_of(client))
    result = tools.once("post", URL, replies=[{"to": "POST 127.0.0.1:9/notes", "json": {"n": "é"}}])
    (request,) = result.effects
    assert (result.value, result.error, tools.attempts) == ({"n": "é"}, "", ())
    assert (request.method, request.url, request.body.replace(b" ", b"")) == ("POST", URL, b'{"title":"a"}')
    assert request.has_timeout and not request.blocks_loop
    assert request.stack[-1][2] == "post"
    assert not tools.once("post", URL, None).effects[0].has_timeout

    failures = [{"status": 500}, {"failure": "timeout"}, {"failure": "refused"}]
    results = [tools.once("post", URL, replies=[{"to": "*", **failure}]) for failure in failures]
    assert [each.error.partition(":")[0] for each in results] == CLIENTS[client][1].split()
    assert all(each.is_passed_on and len(each.effects) == 1 for each in results)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


@pytest.mark.parametrize("client", CLIENTS)
def test_with_the_guard_off_only_an_allowed_host_is_reached(load, unguarded, listener, client):
    post = load(source_of(client)).post
    address = f"127.0.0.1:{listener.getsockname()[1]}"
    plain, secure = (partial(post, f"{scheme}://{address}/notes", 0.2) for scheme in ("http", "https"))
    assert unguarded(plain, secure) == 2
    with pytest.raises(BlockingIOError):
        listener.accept()
    assert unguarded(plain, allow=(f"host:{address}",)) == "unanswered"
    listener.accept()[0].close()


def test_requests_sends_the_same_with_and_without_the_short_way(bench):
    tools = bench("""
        import requests
        def send(retries, token="t"):
            session = requests.Session()
            session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retries))
            options = dict(params={"q": "é&"}, headers={"Token": token}, timeout=(1, 2))
            reply = session.put(BASE + "/a b", "a=1", **options)
            return reply.status_code, reply.reason, reply.url, reply.headers["Content-Type"], reply.text
    """)
    replies = [{"to": "*", "status": 201, "json": {"a": 1}}]
    short, long = (tools.once("send", retries, replies=replies) for retries in (0, 1))
    assert (short.value, short.effects) == (long.value, long.effects)
    assert tools.once("send", 0, "日本").error.startswith("UnicodeEncodeError")


def test_httpx_keeps_a_cookie_that_a_reply_sets(bench):
    tools = bench("import httpx\ndef get(): return dict(httpx.Client().get(BASE).cookies)")
    result = tools.once("get", replies=[{"to": "*", "headers": {"Set-Cookie": "id=7"}}])
    assert result.value == {"id": "7"}


def test_a_library_that_is_first_imported_during_the_call_is_caught(tmp_path, listener):
    script = f"""
        import sys
        from pathlib import Path
        from pytest_needle.execution.stand_ins import StandIns
        from pytest_needle.isolation import Policy
        from pytest_needle.source.ownership import UserCode
        StandIns(UserCode([]), Policy(Path()), "0").install(effects := [])
        assert not {{"httpx", "requests", "urllib3"}} & sys.modules.keys()
        import httpx, requests
        for library in httpx, requests:
            library.get("https://127.0.0.1:{listener.getsockname()[1]}/", timeout=1).json()
        print(len(effects))
    """
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(script)], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("2\n", "")


def test_a_body_that_is_sent_in_chunks_is_logged_whole(bench):
    tools = bench("import requests\ndef post(): requests.post(BASE, data=iter([b'ab', b'c']))")
    assert tools.once("post").effects[0].body == b"abc"


def test_the_parent_is_left_as_it_was(bench):
    def state():
        return dict(vars(subprocess.Popen)), dict(vars(ssl.SSLContext)), list(sys.meta_path), dict(os.environ)

    tools = bench(source_of("httpx"))
    before = state()
    assert tools.call("post", URL).value
    assert state() == before


def test_a_scope_or_a_socket_default_is_a_timeout_but_not_for_a_blocked_loop(bench):
    tools = bench("""
        import anyio, httpx, requests, socket, urllib.request
        async def get():
            async with httpx.AsyncClient(timeout=None) as client:
                return (await client.get(BASE)).status_code
        async def scoped():
            async with asyncio.timeout(5):
                return await asyncio.gather(get())
        async def waited():
            return await asyncio.wait_for(get(), 5)
        async def failing_after():
            with anyio.fail_after(5):
                return await get()
        async def in_thread():
            await asyncio.wait_for(asyncio.to_thread(requests.get, BASE), 5)
        def by_default():
            socket.setdefaulttimeout(5)
            urllib.request.urlopen(BASE)
        async def afterwards():
            await asyncio.wait_for(asyncio.sleep(0), 5)
            return await get()
        async def blocking():
            async with asyncio.timeout(5):
                requests.get(BASE)
    """)
    for name in ("scoped", "waited", "failing_after", "in_thread", "by_default"):
        (request,) = tools.once(name).effects
        assert request.has_timeout and not request.blocks_loop, name
    assert not tools.once("afterwards").effects[0].has_timeout
    (request,) = tools.once("blocking").effects
    assert request.blocks_loop and not request.has_timeout
    assert tools.once("scoped", replies=[{"to": "*", "failure": "timeout"}]).error == "TimeoutError: "


@pytest.mark.parametrize("client", ["httpx", "httpx-async", "requests"])
def test_the_users_mock_comes_first_and_is_logged_and_varied(bench, client):
    import responses
    import respx

    tools = bench(source_of(client))
    url, body = "http://127.0.0.1:9/notes", {"notes": [1, 2]}
    with respx.mock(assert_all_called=False) as router, responses.RequestsMock(False) as mock:
        router.post(url).respond(json=body)
        mock.post(url, json=body)
        result = tools.call("post", url)
        assert result.value == body
        assert [request.reply["json"] for request in result.effects] == [body]
        assert tools.once("post", url, replies=result.report.replies).value == body
        variants = tools.variants("post", url)
        assert tools.once("post", url, replies=variants["answers with empty lists"]).value == {"notes": []}
        failed = tools.once("post", url, replies=variants["answers 503"])
        assert failed.is_passed_on and len(failed.effects) == 1


def test_a_transport_of_the_users_own_is_left_alone(bench):
    tools = bench("""
        import httpx
        def get():
            transport = httpx.MockTransport(lambda request: httpx.Response(200, text="mine"))
            return httpx.Client(transport=transport).get(BASE).text
    """)
    result = tools.call("get")
    assert (result.value, result.report) == ("mine", None)


def test_openai(bench):
    pytest.importorskip("openai").OpenAI(api_key="k").chat.completions  # noqa: B018 - imports it once
    tools = bench("""
        import openai
        def create(**options):
            client = openai.OpenAI(base_url=BASE, max_retries=0)
            return client.chat.completions.create(model="m", messages=[], **options)
        def ask():
            reply = create()
            return reply.model, reply.choices[0].message.content.strip(), reply.usage.total_tokens + 1
        def stream():
            return "".join(chunk.choices[0].delta.content for chunk in create(stream=True))
    """)
    result = tools.call("ask")
    assert result.error == ""
    assert result.value[0] == "m"
    assert list(result.report.made_up) == ["OPENAI_API_KEY"]
    assert tools.call("stream").value.startswith("content-")
    failed = tools.once("ask", replies=[{"to": "*", "status": 429}])
    assert failed.error.startswith("RateLimitError") and failed.is_passed_on


def test_boto3(bench):
    pytest.importorskip("boto3")
    tools = bench("""
        import boto3
        session = boto3.Session("id", "secret", region_name="eu-west-1")
        logs, s3 = (session.client(name, endpoint_url=BASE) for name in ("logs", "s3"))
        def groups():
            return [group["logGroupName"] for group in logs.describe_log_groups()["logGroups"]]
        def sizes():
            return [each["Size"] for each in s3.list_objects_v2(Bucket="b")["Contents"]]
        def costs():
            period = {"Start": "2024-01-01", "End": "2024-02-01"}
            explorer = session.client("ce", endpoint_url=BASE)
            found = explorer.get_cost_and_usage(TimePeriod=period, Granularity="DAILY", Metrics=["Cost"])
            return [each["TimePeriod"]["Start"] for each in found["ResultsByTime"]]
        def upload():
            return s3.put_object(Bucket="b", Key="k", Body=b"data")["ResponseMetadata"]["HTTPStatusCode"]
    """)
    result = tools.call("groups")
    assert result.error == ""
    assert len(set(result.value)) == 2
    assert len(set(tools.call("sizes").value)) == 2
    assert len(tools.call("costs").value) == 2
    result = tools.call("upload")
    assert (result.error, result.value, result.effects[0].body) == ("", 200, b"data")


def test_pygithub(bench):
    pytest.importorskip("github")
    tools = bench("""
        import github
        def issues(name):
            repository = github.Github(base_url=BASE).get_repo(name)
            return repository.stargazers_count + 1, repository.owner.login, repository.created_at.year
    """)
    result = tools.call("issues", "a/b")
    assert result.error == ""
    assert result.value[2] == 2024


def test_rows_that_go_into_a_data_frame_get_their_columns(bench):
    pytest.importorskip("pandas")
    source = """
        import pandas, requests
        def get():
            return requests.get(BASE, timeout=5).json()
        def named():
            frame = pandas.DataFrame(get()["rows"])
            return float(frame["close"].mean()) + len(frame["day"])
        def positional():
            return pandas.DataFrame(get(), columns=["a", "b", "c"]).to_dict("records")[1]["c"]
    """
    tools = bench(source)
    assert tools.call("named").value and tools.call("positional").value
