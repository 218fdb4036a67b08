import json
import time
from base64 import b64encode
from hashlib import sha256
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_needle.model.secrets import forget, mask, mask_data, remember, reveal, unknown_references

SECRET = 'Zq81-made/up+"é\\ 7Lw0xK4mT9v'


@pytest.fixture(autouse=True)
def forgetting():
    yield
    forget()


@pytest.mark.parametrize(
    "name",
    [
        "STRIPE_API_KEY",
        "APIKEY",
        "GH_TOKEN",
        "DB_PASSWORD",
        "DB_PASS",
        "MYSQL_PWD",
        "client_secret",
        "X_AUTH",
    ],
)
def test_a_secret_is_known_by_its_name(monkeypatch, name):
    monkeypatch.setenv(name, "hunter22")
    assert mask("bad key 'hunter22', hunter22!") == f"bad key '<${name}>', <${name}>!"


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda text: repr(text)[1:-1],
        lambda text: repr(text.encode())[2:-1],
        lambda text: json.dumps(text)[1:-1],
        lambda text: quote(text, safe=""),
        quote_plus,
        lambda text: b64encode(text.encode()).decode(),
        lambda text: text[:15],
        lambda text: text[-12:],
    ],
)
def test_it_is_hidden_however_it_is_spelt_or_cut(monkeypatch, spell):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    assert mask(f"[{spell(SECRET)}]") == "[<$SHOP_TOKEN>]"


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        (
            "DATABASE_URL",
            "postgres://app:s3cr3t%21@db.test/shop",
            "postgres://app:<$DATABASE_URL>@db.test/shop",
        ),
        ("ODBC", "Server=db;Pwd=s3cr3t!;", "Server=db;Pwd=<$ODBC>;"),
        ("CHAT_WEBHOOK", "https://chat.test/hooks/T0/B0/madeup", "https://chat.test<$CHAT_WEBHOOK>"),
        ("MODEL", "sk-madeup0123456789", "<$MODEL>"),
    ],
)
def test_a_secret_is_known_by_its_value(monkeypatch, name, value, shown):
    monkeypatch.setenv(name, value)
    assert mask(value) == shown


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MAX_TOKENS", "100000"),
        ("USE_AUTH", "disabled"),
        ("GIT_AUTHOR_NAME", "Ada Lovelace"),
        ("KEYBOARD", "dvorak-intl"),
        ("TOKENIZER", "wordpiece"),
        ("AUTH_URL", "https://login.test/"),
        ("API_KEY_HEADER", "X-Api-Key"),
        ("GOOGLE_APPLICATION_CREDENTIALS", __file__),
        ("API_KEY", "test"),
    ],
)
def test_a_plain_setting_stays_readable(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert mask(value) == value


@settings(max_examples=50)
@given(st.text("abcXYZ0189-_/", min_size=8, max_size=40).map("k{}".format), st.text(), st.text())
def test_no_text_around_a_secret_lets_it_through(secret, before, after):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOME_SECRET", secret)
        assert secret not in mask(before + secret + secret + after)


@pytest.mark.parametrize(
    "text",
    [
        f"Bearer {SECRET}",
        SECRET[3:20],
        SECRET.upper(),
        f"{SECRET[:14]}{SECRET}",
        json.dumps({"token": SECRET}),
        b64encode(f"ada:{SECRET}".encode()).decode(),
        b64encode(f"adam:{SECRET}".encode()).decode(),
    ],
)
def test_masked_data_is_revealed_exactly(monkeypatch, text):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    data = {"items": [text, 1, None], text: {}}
    masked = mask_data(data)
    assert "<$SHOP_TOKEN" in masked["items"][0]
    assert text not in masked
    assert (mask_data(masked), reveal(masked)) == (masked, data)


def test_a_reference_follows_its_secret_when_that_changes(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    masked = mask_data({"header": f"Bearer {SECRET}", "other": "<$HOME>"})
    monkeypatch.setenv("SHOP_TOKEN", "an0ther-0ne")
    assert reveal(masked) == {"header": "Bearer an0ther-0ne", "other": "<$HOME>"}
    monkeypatch.delenv("SHOP_TOKEN")
    assert unknown_references(masked["header"]) == ["<$SHOP_TOKEN>"]


def test_two_secrets_under_one_name_get_a_reference_each():
    values = ["f1rst-t0ken", "s3cond-t0ken"]
    references = [remember("token", value) for value in values]
    assert (references, reveal(references)) == (["<$token>", "<$token#2>"], values)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("sort_key", "created_at"),
        ("issue_key", "PROJ-1234"),
        ("CACHE_KEY", "user:profile:v2"),
        ("META_KEY", "io.modelcontextprotocol/clientInfo"),
        ("token", "ethereum"),
        ("next_page_token", "CAoQAA8x7Zk2"),
        ("password", "Enter your password"),
        ("PASSWORD_PATTERN", "^[a-z0-9]{8,}$"),
        ("api_key", "OPENAI_API_KEY"),
        ("PASSWORDS", "alice"),
        ("TOKENS", "ada@example.com"),
        ("password", 123456789),
    ],
)
def test_an_ordinary_value_in_the_code_is_no_secret(name, value):
    assert remember(name, value) == value


@pytest.mark.parametrize("word", ["password", "postgres", "root"])
def test_a_common_word_is_hidden_only_where_it_is_a_password(monkeypatch, word):
    monkeypatch.setenv("DB_PASSWORD", word)
    names = f"reset_{word}: the {word} of '{word}' in {word}.py, connect(password={word}, user='{word}')"
    assert mask(names) == names
    assert mask(f"db://{word}:{word}@host password='{word}'") == (
        f"db://{word}:<$DB_PASSWORD>@host password='<$DB_PASSWORD>'"
    )
    assert mask_data({"user": word, "password": word}) == {"user": word, "password": "<$DB_PASSWORD>"}


def test_words_that_are_part_of_a_secret_stay(monkeypatch):
    monkeypatch.setenv("APP_SECRET", "development-signing-value")
    assert mask("development-server") == "development-server"


def test_a_large_text_is_masked_quickly_among_many_secrets():
    values = [sha256(bytes([number])).hexdigest() for number in range(200)]
    references = [remember("api_key", value) for value in values]
    filler = "The quick brown fox, 0123456789. " * 30_000
    started = time.process_time()
    assert mask(filler + values[-1]) == filler + references[-1]
    assert time.process_time() - started < 1


def test_the_name_of_a_field_is_no_key():
    assert remember("key", "exDividendDate") == "exDividendDate"
