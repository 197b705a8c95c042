"""Chat from many processes and threads while the database and the workers are killed, then audit the store.

Run `python -m benchmarks.soak`. It exits with 1 if a claim fails.
"""

import argparse
import json
import logging
import multiprocessing
import random
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda

from vsmemory import VectorStoreRetrieverMemory, VectorStoreRetrieverMemoryAdvisor

CONVERSATION = "chat"  # the same for all, and so are the topics: only the user id keeps users apart
TOPICS = ["my cat Miso", "the trip to Porto", "a peanut allergy", "我的钢琴课", "the tax return", "周末去爬山"]
USER = re.compile(r"user\d+x\d+")
LONGEST_PAUSE = 1.0  # seconds between a user's turns
LONGEST_FREEZE = 4.0  # seconds before a kill: a server that is only killed is back within the deadline
FLAT = 1.10  # the most that a worker may grow from the second quarter of its turns to the last

Entry = dict[str, Any]


@dataclass(frozen=True)
class Plan:
    folder: Path
    processes: int
    threads: int
    turns: int
    kills: int
    seed: int
    time_limit: float

    @property
    def data_dir(self) -> Path:
        return self.folder / "data"

    def users(self, worker: int) -> dict[str, int]:
        """Return a worker's users, one for each thread, and how many turns each must have acknowledged."""
        numbers = {f"user{worker}x{thread}": worker * self.threads + thread for thread in range(self.threads)}
        return {user: len(range(n, self.turns, self.processes * self.threads)) for user, n in numbers.items()}


class Ledger:
    """What the workers began and what came of it. A line is one append, so it outlives its writer."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "ledger.jsonl"
        self._path.touch()

    def note(self, event: str, **facts: Any) -> None:
        with self._path.open("ab", buffering=0) as file:
            file.write(json.dumps({"event": event, **facts}).encode() + b"\n")

    def read(self, *events: str) -> list[Entry]:
        entries = map(json.loads, self._path.read_bytes().split(b"\n")[:-1])
        return [entry for entry in entries if entry["event"] in events]

    def count(self, event: str) -> int:
        return self._path.read_bytes().count(f'"event": "{event}"'.encode())


def server_processes(data_dir: Path) -> list[psutil.Process]:
    """Return the processes of a folder's embedded server, the postmaster first."""
    data = data_dir / "postgres" / "data"
    try:
        server = psutil.Process(int((data / "postmaster.pid").read_text().split()[0]))
        # The file outlives a killed server, whose id may be in use again.
        return [server, *server.children()] if str(data) in server.cmdline() else []
    except (FileNotFoundError, IndexError, psutil.NoSuchProcess):
        return []


def kill_server(data_dir: Path, frozen_for: float = 0) -> bool:
    """Freeze a folder's embedded server, then send it SIGKILL. Return whether it was running."""
    processes = server_processes(data_dir)
    for act, pause in ((psutil.Process.suspend, frozen_for), (psutil.Process.kill, 0)):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                act(process)
        time.sleep(pause)
    return bool(processes)


def turn_texts(user: str, number: int) -> list[str]:
    return [f"{user} turn {number}: about {TOPICS[number % len(TOPICS)]}", f"{user} reply {number}"]


def work(plan: Plan, worker: int) -> None:
    """Chat for each of a worker's users, going on from where its killed predecessor stopped."""
    logging.basicConfig(filename=plan.folder / "workers.log")
    ledger, process = Ledger(plan.folder), psutil.Process()
    advisor = VectorStoreRetrieverMemoryAdvisor(VectorStoreRetrieverMemory(data_dir=plan.data_dir))
    begun = Counter(entry["user"] for entry in ledger.read("begun"))
    ended = Counter(entry["user"] for entry in ledger.read("answered", "failed"))

    def take_turn(user: str, number: int) -> None:
        (question, answer), named = turn_texts(user, number), set()

        def model(prompt: Any) -> AIMessage:
            named.update(USER.findall(str(prompt)))
            return AIMessage(answer)

        ledger.note("begun", user=user)
        ids = {"conversation_id": CONVERSATION, "user_id": user}
        try:
            reply = advisor.wrap(RunnableLambda(model)).invoke(question, {"configurable": ids})
        except Exception as error:
            ledger.note("failed", user=user, error=repr(error))
            return
        report = reply.response_metadata["vsmemory"]
        outcome = {key: bool(report[key]) for key in ("recalled", "queued", "degraded")}
        facts = {"worker": worker, "named": sorted(named), "rss": process.memory_info().rss}
        ledger.note("answered", user=user, number=number, **outcome, **facts)

    def converse(user: str, turns: int) -> None:
        pauses = random.Random(f"{plan.seed} {user}")
        for number in range(begun[user], begun[user] + turns - ended[user]):
            take_turn(user, number)
            time.sleep(pauses.uniform(0, LONGEST_PAUSE))

    users = plan.users(worker)
    with ThreadPoolExecutor(plan.threads) as pool:
        list(pool.map(converse, users, users.values()))


def supervise(plan: Plan) -> tuple[Counter[str], list[int | None]]:
    """Run the workers, killing things at random points. Return the kills and the workers' exit codes.

    Worker 0 is spared, so that its size shows a leak.
    """

    def start(worker: int) -> multiprocessing.process.BaseProcess:
        process = multiprocessing.get_context("spawn").Process(target=work, args=(plan, worker), daemon=True)
        process.start()
        return process

    chance, ledger, killed = random.Random(plan.seed), Ledger(plan.folder), Counter[str]()
    points = chance.sample(range(1, plan.turns * 9 // 10), 2 * plan.kills)
    schedule = sorted(zip(points, ["database", "worker"] * plan.kills, strict=True))
    workers, give_up = [start(worker) for worker in range(plan.processes)], time.monotonic() + plan.time_limit
    while any(worker.is_alive() for worker in workers) and time.monotonic() < give_up:
        time.sleep(0.2)
        if not schedule or ledger.count("answered") < schedule[0][0]:
            continue
        if schedule[0][1] == "worker":
            victim = chance.randrange(1, plan.processes)
            killed["worker"] += workers[victim].is_alive()
            workers[victim].kill()
            workers[victim].join()
            workers[victim] = start(victim)
        elif kill_server(plan.data_dir, frozen_for=chance.uniform(0, LONGEST_FREEZE)):
            killed["database"] += 1
        else:
            continue
        schedule.pop(0)
    return killed, [worker.exitcode for worker in workers]


def audit(plan: Plan, killed: Counter[str], exit_codes: list[int | None]) -> list[tuple[bool, str]]:
    """Return each claim, as whether it holds and what was found."""
    ledger = Ledger(plan.folder)
    answered, failed = ledger.read("answered"), ledger.read("failed")
    users = [user for worker in range(plan.processes) for user in plan.users(worker)]
    with VectorStoreRetrieverMemory(data_dir=plan.data_dir) as memory:
        memory.flush(plan.time_limit)
        stored = {user: [str(message.text) for message in memory.get(CONVERSATION, user_id=user)] for user in users}
        status = memory.status()

    copies = Counter(text for texts in stored.values() for text in texts)
    lost = sum(not all(copies[text] for text in turn_texts(turn["user"], turn["number"])) for turn in answered)
    doubled = sum(count > 1 for count in copies.values())
    disordered = sum(not _in_whole_turns(user, texts) for user, texts in stored.items())
    crossed = sum(turn["named"] != [turn["user"]] for turn in answered)
    crossed += sum(USER.findall(text) != [user] for user, texts in stored.items() for text in texts)
    recalled, queued, degraded = (sum(turn[key] for turn in answered) for key in ("recalled", "queued", "degraded"))
    left = status.outbox_depth + status.outbox_set_aside + (status.pending_vectors or 0)
    sizes = [turn["rss"] / 1e6 for turn in answered if turn["worker"] == 0]
    quarter = len(sizes) // 4
    early, late = statistics.median(sizes[quarter : 2 * quarter]), statistics.median(sizes[-quarter:])
    return [
        (len(+killed) == 2, f"killed the database {killed['database']} times and a worker {killed['worker']} times"),
        (set(exit_codes) == {0}, f"the last workers exited with {exit_codes}"),
        (len(answered) == plan.turns, f"{len(answered)} turns answered: {degraded} degraded, {queued} by the outbox"),
        (not failed, f"{len(failed)} chat calls failed" + (f", first with {failed[0]['error']}" if failed else "")),
        (not lost and not doubled, f"{lost} acknowledged turns lost, {doubled} messages doubled"),
        (not disordered, f"{disordered} conversations out of order or with half a turn"),
        (not crossed and recalled > 0, f"{crossed} messages crossed users; {recalled} prompts held recalled messages"),
        (not left, f"{left} turns or vectors left waiting after flush"),
        (
            late <= FLAT * early,
            f"the spared worker held {early:.0f} MB in its second quarter, {late:.0f} MB in its last",
        ),
    ]


def _in_whole_turns(user: str, texts: list[str]) -> bool:
    numbers = sorted({int(number) for text in texts for number in re.findall(r"turn (\d+)", text)})
    return texts == [text for number in numbers for text in turn_texts(user, number)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"processes": 4, "threads": 8, "turns": 5000, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--kills", type=int, default=10, help="of the database, and as many of workers")
    parser.add_argument("--time-limit", type=float, default=1800, help="in seconds")
    arguments, began = parser.parse_args(), time.monotonic()
    if VectorStoreRetrieverMemory().settings.database_url:
        parser.error("the soak kills an embedded server of its own, so unset VSMEMORY_DATABASE_URL")
    with tempfile.TemporaryDirectory(prefix="soak-") as folder:
        plan = Plan(Path(folder).resolve(), **vars(arguments))
        claims = audit(plan, *supervise(plan))
    for holds, finding in claims:
        print("ok  " if holds else "FAIL", finding)
    print(f"{plan.processes} processes x {plan.threads} threads, {time.monotonic() - began:.0f} s")
    return 0 if all(holds for holds, _ in claims) else 1


if __name__ == "__main__":
    sys.exit(main())
