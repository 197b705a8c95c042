"""Time each interface that users call, at about 600 messages, and count a turn's round trips."""

import asyncio
import itertools
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from statistics import median
from urllib.parse import quote

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel

from benchmarks.relay import Relay
from benchmarks.timing import (
    Workload,
    empty_database,
    parser,
    percentiles,
    print_header,
    print_row,
    read_workload,
    server,
    time_each,
    timed,
)
from vsmemory import ChatRequest, VectorStoreRetrieverMemory, VectorStoreRetrieverMemoryAdvisor

CALLS = 40
USER = "ann"


def time_python(memory: VectorStoreRetrieverMemory, workload: Workload) -> None:
    advisor, questions = VectorStoreRetrieverMemoryAdvisor(memory, strict=True), iter(workload.questions)
    model = GenericFakeChatModel(messages=itertools.repeat("Noted."))
    chat, config = advisor.wrap(model), {"configurable": {"thread_id": "live", "user_id": USER}}
    agent, bare_agent = create_agent(model, middleware=[advisor.as_middleware()]), create_agent(model)
    retriever, loop = memory.as_retriever(user_id=USER), asyncio.Runner()

    async def astream(text: str) -> list[object]:
        return [chunk async for chunk in chat.astream(text, config)]

    calls: dict[str, Callable[[str], object]] = {
        "search": lambda text: memory.search(text, user_id=USER),
        "asearch": lambda text: loop.run(memory.asearch(text, user_id=USER)),
        "retriever": retriever.invoke,
        "before and after": lambda text: advisor.after(advisor.before(ChatRequest(text, "live", USER)), "Noted."),
        "wrapped invoke": lambda text: chat.invoke(text, config),
        "wrapped ainvoke": lambda text: loop.run(chat.ainvoke(text, config)),
        "wrapped stream": lambda text: list(chat.stream(text, config)),
        "wrapped astream": lambda text: loop.run(astream(text)),
        "agent with middleware": lambda text: agent.invoke({"messages": text}, config),
        "agent without it": lambda text: bare_agent.invoke({"messages": text}, config),
        "add": lambda text: memory.add("live", text, user_id=USER),
    }
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(CALLS):  # in turn, so that all get queries of the same kinds
        for name, call in calls.items():
            times[name].append(timed(call, next(questions))[0])
            memory.flush()
    for name, took in times.items():
        print_row(name, *percentiles(took))
    memory.clear("live", user_id=USER)


def time_faces(url: str, questions: list[str]) -> None:
    def command(*arguments: str) -> list[str]:
        return [sys.executable, "-m", "vsmemory.cli", *arguments, "--database-url", url, "--user", USER]

    def run(*arguments: str) -> None:
        subprocess.run(command(*arguments), check=True, capture_output=True)

    print_row("`vsmemory search`, whole process", *time_each(lambda text: run("search", text), questions[:5]))
    print_row("`vsmemory search --help`", *time_each(lambda _: run("search", "--help"), range(5)))
    with subprocess.Popen(command("ui", "--port", "0"), stdout=subprocess.PIPE, text=True) as page:
        try:
            address = page.stdout.readline().strip()
            browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            browser.open(f"{address}&q=warm").read()
            print_row(
                "The search page", *time_each(lambda text: browser.open(f"{address}&q={quote(text)}").read(), questions)
            )
        finally:
            page.terminate()


def count_round_trips(url: str, workload: Workload) -> None:
    with Relay(url) as relay, VectorStoreRetrieverMemory(relay.url, background_indexing=False) as memory:
        advisor, counts = VectorStoreRetrieverMemoryAdvisor(memory, strict=True), []
        for question in workload.users[0].questions[:CALLS]:
            memory.flush()
            start = relay.round_trips
            request = advisor.before(ChatRequest(question.text, "counted", USER))
            middle = relay.round_trips
            advisor.after(request, "Noted.")
            counts.append((middle - start, relay.round_trips - middle))
    before, after = map(median, zip(*counts, strict=True))
    print(f"\nRound trips: {before:g} in before, {after:g} in after")


def main() -> None:
    arguments = parser(__doc__).parse_args()
    workload = read_workload(arguments.data)
    with (
        server(arguments.database_url) as url,
        empty_database(url) as database,
        VectorStoreRetrieverMemory(database) as memory,
    ):
        memory.add("history", workload.users[0].messages, user_id=USER)
        memory.flush()
        print_header("Interface", "p50, ms", "p95, ms")
        time_python(memory, workload)
        time_faces(database, workload.questions[-CALLS:])
        count_round_trips(database, workload)
        busy = time.process_time()
        time.sleep(10)
        print(f"Idle: {(time.process_time() - busy) * 10:.2f}% of a core")


if __name__ == "__main__":
    main()
