"""Commands that start no server, and the words by which a server's bug is known. Neither needs Node.js."""

import zlib

import pytest

from pytest_needle.discovery import discover
from pytest_needle.discovery.adapters.mcp import commands
from pytest_needle.discovery.adapters.mcp.symptoms import crash_in, error_told_in
from pytest_needle.isolation import Policy


def error_of(command, folder):
    (scan,) = discover([f"stdio:{command}"], rootdir=folder, cwd=folder, policy=Policy(folder))
    (error,) = scan.errors
    return error.message


def answering(*results):
    """Return a command that answers each request, whatever it is, with the next result."""
    steps = (
        f'read _; echo \'{{"jsonrpc": "2.0", "id": {n}, "result": {r}}}\'' for n, r in enumerate(results, 1)
    )
    return "\n".join([*steps, "cat >/dev/null"])


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("", "no command follows stdio:"),
        ("node 'server.js", "cannot be split into words: No closing quotation"),
        ("no-such-program --stdio", "there is no program 'no-such-program' on the PATH"),
        ("./server.js", "there is no program './server.js' in "),
        ("cd server && true", "has '&&' in it, and is run without a shell"),
        (
            "sh -c 'echo no key >&2; exit 2'",
            "exited with status 2 before it had listed its tools.\nIts stderr:\nno key",
        ),
        ("echo Usage: shop", "Its stdout:\nUsage: shop"),
    ],
)
def test_a_command_that_starts_no_server(tmp_path, command, words):
    assert words in error_of(command, tmp_path)


@pytest.mark.parametrize(
    "command",
    [
        "SHOP_API_KEY={} sh fails.sh",
        "sh fails.sh --verbose --password {}",
        "sh fails.sh --api-key={}",
        "sh fails.sh postgresql://ann:{}@localhost/shop",
        "sh fails.sh --header 'Authorization: Bearer {}'",
        "sh fails.sh -H 'X-Api-Key: {}'",
        "sh -c 'SHOP_API_KEY=\"{}\" sh fails.sh'",
    ],
)
def test_a_secret_in_a_command_is_not_shown(tmp_path, command):
    secret = f"h3Jd9Fs2Qw8Er{zlib.crc32(command.encode())}"
    (tmp_path / "fails.sh").write_text('echo "refused: $SHOP_API_KEY $*" >&2')
    (scan,) = discover(
        [f"stdio:{command.format(secret)}"], rootdir=tmp_path, cwd=tmp_path, policy=Policy(tmp_path)
    )
    assert "fails.sh" in scan.errors[0].message
    assert "refused: " in scan.errors[0].message
    assert secret not in repr(scan)


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_command_that_never_answers(tmp_path, monkeypatch, shell):
    monkeypatch.setattr(commands, "SECONDS_TO_ANSWER", 0.5)
    message = error_of(f"{shell} -c 'echo listening on 8000 >&2; sleep 100'", tmp_path)
    assert "guard" not in message
    assert "did not answer within 0.5 s.\nIts stderr:\nlistening on 8000" in message


@pytest.mark.parametrize(
    ("listing", "words"),
    [('{"tools": []}', "lists no tools"), ('{"tools": [{}]}', "each have a name"), ("[]", "no `result`")],
)
def test_a_list_that_is_of_no_use(tmp_path, listing, words):
    (tmp_path / "server.sh").write_text(answering('{"supportedVersions": ["2026-07-28"]}', listing))
    assert words in error_of("sh server.sh", tmp_path)


def test_a_command_is_run_where_its_files_are(tmp_path):
    listing = '{"tools": [{"name": "add", "inputSchema": {"type": "object"}}]}'
    (tmp_path / "server.sh").write_text(answering('{"supportedVersions": ["2026-07-28"]}', listing))
    (tmp_path / "tests").mkdir()
    (scan,) = discover(
        ["stdio:sh server.sh"], rootdir=tmp_path, cwd=tmp_path / "tests", policy=Policy(tmp_path)
    )
    assert (scan.target, [tool.id for tool in scan.tools]) == ("stdio:server", ["server.add"])


def traceback_of(code, last):
    return f'Traceback (most recent call last):\n  File "shop.py", line 9, in buy\n    {code}\n{last}\n'


@pytest.mark.parametrize(
    ("answer", "log", "name"),
    [
        ("Cannot read property 'id' of null", "", "TypeError"),
        ("args.items.map is not a function", "", "TypeError"),
        ("Invalid time value", "", "RangeError"),
        ("panic recovered in buy: runtime error: index out of range [3] with length 2", "", "panic"),
        ("it failed", "thread 'tokio-runtime-worker' panicked at src/main.rs:4:5:", "panic"),
        ('Cannot invoke "String.length()" because "name" is null', "", "NullPointerException"),
        ("Error executing tool buy: 'NoneType' object has no attribute 'id'", "", "AttributeError"),
        ("Error executing tool buy: division by zero", "", "ZeroDivisionError"),
        (traceback_of("int(size)", "ValueError: invalid literal"), "", "ValueError"),
        ("Error executing tool buy", traceback_of("PRICES[item]", "KeyError: 'tea'"), "KeyError"),
        ("Error executing tool buy", traceback_of("raise KeyError(item)", "KeyError: 'tea'"), None),
        (
            "Error",
            "│ Traceback (most recent call last) │\n│ ❱ 9 │   rows[3] │\n  IndexError: 3  \n",
            "IndexError",
        ),
        ("Error", "│ Traceback (most recent call last) │\n│ ❱ 9 │   raise KeyError │\n  KeyError\n", None),
        ("no such size", traceback_of("Size(size)", "ValueError: no such size"), None),
        ("Cannot divide: division by zero", "", None),
        ("foo is not a function that this calculator knows", "", None),
        ("The variable rate is not defined", "", None),
        ("ENOENT: no such file or directory, open 'a'", "", None),
        ("Index out of range: the list has 3 items", "", None),
    ],
)
def test_the_words_of_a_bug(answer, log, name):
    crash = crash_in(answer, log, {})
    assert (crash and crash.name) == name


def test_a_result_that_only_holds_such_words_is_no_error():
    words = "TypeError: Cannot read properties of undefined"
    assert error_told_in(f"12:00 started\n12:01 {words}") is None
    assert error_told_in({"lines": [words]}) is None
    assert error_told_in({"success": False, "message": words}) == words
