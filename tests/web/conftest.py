import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from langchain_core.embeddings import Embeddings
from playwright.sync_api import expect, sync_playwright

from vsmemory import LocalEmbeddings
from vsmemory.web.server import PageServer

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

CHATS = {
    ("ann", "dinner"): [
        "I'm cooking for six on Saturday.",
        "How about chicken satay?",
        "No satay: I'm allergic to peanuts.",
        "Then make a green curry.",
    ],
    ("ann", "home"): ["My cat Miso sleeps on the sofa.", "Kittens need a lot of rest.", "我对花生过敏"],
    ("bob", "dinner"): ["I sell peanuts and pelicans."],
    (None, "ann"): ["The parcel of peanuts is late."],
}


class GatedEmbeddings(Embeddings):
    """The real model, whose every batch waits for a permit, and which can be broken."""

    def __init__(self):
        self.model = LocalEmbeddings()
        self.permits = threading.Semaphore(0)
        self.broken = False

    def embed_query(self, text):
        if self.broken:
            raise RuntimeError("out of order")
        return self.model.embed_query(text)

    def embed_documents(self, texts):
        if self.broken:
            raise RuntimeError("out of order")
        if texts[0].startswith("Gated"):
            assert self.permits.acquire(timeout=60)
        return self.model.embed_documents(texts)


@pytest.fixture
def gated():
    return GatedEmbeddings()


@pytest.fixture
def chats(memory):
    """The test's memory, with a few chats whose messages have the ids 0, 1, 2..."""
    for day, ((user_id, conversation_id), lines) in enumerate(CHATS.items()):
        start = datetime(2025, 3, 4 + day, 9, 30)
        messages = [
            {
                "role": ("user", "assistant")[n % 2],
                "content": line,
                "id": str(n),
                "timestamp": start + timedelta(minutes=n),
            }
            for n, line in enumerate(lines)
        ]
        memory.add(conversation_id, messages, user_id=user_id)
    return memory


@pytest.fixture
def start_page(make_memory):
    """Serve a memory and return the address. Asking for `make_memory` makes the servers stop before it closes."""
    running = []
    with ThreadPoolExecutor() as threads:

        def start(memory, user_id=None, conversation_id=None):
            server = PageServer(memory, 0, user_id, conversation_id)
            running.append((server, threads.submit(server.run)))
            return server.address

        yield start
        for server, run in running:
            server.stop()
            run.result()


@pytest.fixture(scope="module")  # no wider: Playwright keeps an event loop running, which async tests can't share
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium isn't on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser, start_page):
    """Open the page on a memory. A script's error, a breach of the CSP or a foreign request fails the test."""
    faults, contexts = [], []

    def open_page(memory, user_id=None, conversation_id=None, **context):
        address = start_page(memory, user_id, conversation_id)
        contexts.append(browser.new_context(**{"locale": "en-GB"} | context))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(address.split("?")[0]) or faults.append(sent.url))
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
