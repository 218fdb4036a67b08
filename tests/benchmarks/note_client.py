"""The user's code in `speed_stand_ins.py`: one request through each client."""

import httpx
import requests

client, async_client, session = httpx.Client(), httpx.AsyncClient(), requests.Session()


def read(response):
    note = response.json()
    return note["title"].upper(), note["owner"]["name"].upper(), note["stars"] + 1


async def get_async(url):
    return read(await async_client.get(url))


CALLS = {
    "httpx, beside respx": lambda url, loop: read(client.get(url)),
    "httpx, async, beside respx": lambda url, loop: loop.run_until_complete(get_async(url)),
    "a new httpx client, beside respx": lambda url, loop: read(httpx.get(url)),
    "requests, beside responses": lambda url, loop: read(session.get(url, timeout=5)),
}
