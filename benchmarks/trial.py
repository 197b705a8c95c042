"""Measure one contender in a process of its own, and print its figures as JSON. `benchmarks.speed` runs this."""

import json
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

from benchmarks.contenders import CONTENDERS, Contender
from benchmarks.timing import Workload, percentiles, read_workload, timed

TURNS = 48
PAUSE = 0.06  # seconds, for the chat model to answer and again for the user; far less than either takes


def measure(contender: Contender, workload: Workload) -> dict[str, float]:
    users = {f"user{number}": history for number, history in enumerate(workload.users)}
    exchanges = iter(enumerate(workload.exchanges))

    def load() -> None:
        for user, history in users.items():
            contender.load(user, history.messages)
        contender.finish()

    def turn(pause: float, question: str | None = None) -> float:
        number, (text, reply) = next(exchanges)
        before, request = timed(contender.before, f"user{number % len(users)}", question or text)
        time.sleep(pause)
        after, _ = timed(contender.after, request, reply)
        time.sleep(pause)
        return before + after

    def turns_per_second(threads: int) -> float:
        def run() -> None:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(turn, [0] * 2 * TURNS))
            contender.finish()

        return 2 * TURNS * 1000 / timed(run)[0]

    figures = {"import": sum(len(history.messages) for history in users.values()) * 1000 / timed(load)[0]}
    asked = {question.text: (user, question) for user, history in users.items() for question in history.questions}
    searches = [(*timed(contender.search, user, text), question) for text, (user, question) in asked.items()]
    figures["search_p50"], figures["search_p95"] = percentiles(took for took, _, _ in searches)
    figures["recall"] = mean(len(one.evidence & set(found)) / len(one.evidence) for _, found, one in searches)
    figures["question_turn"] = percentiles([turn(PAUSE, question) for question in workload.questions[-TURNS:]])[0]
    figures["turn"] = percentiles([turn(PAUSE) for _ in range(TURNS)])[0]
    figures["turns_1"], figures["turns_16"] = turns_per_second(1), turns_per_second(16)
    return figures | {"memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


if __name__ == "__main__":
    name, url, model, *data = sys.argv[1:]
    contender = CONTENDERS[name](url, model, fresh=bool(data))
    if data:
        print(json.dumps(measure(contender, read_workload(Path(data[0])))))
    else:
        contender.before("user0", "What did we talk about last week?")
        print(json.dumps({"recalled_at": time.time()}))
