"""Run vsmemory and its peers on one PostgreSQL server, and compare their speed. Needs the `peers` extra."""

import json
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from benchmarks.contenders import CONTENDERS
from benchmarks.timing import empty_database, parser, print_header, print_row, server
from vsmemory.settings import DEFAULT_MODEL

MODELS = {"granite": DEFAULT_MODEL, "MiniLM": "sentence-transformers/all-MiniLM-L6-v2"}
# Each measure's title, and whether more is better.
MEASURES = {
    "recall": ("Recall@5", True),
    "search_p50": ("Search p50, ms", False),
    "search_p95": ("Search p95, ms", False),
    "question_turn": ("Wait on a question, ms", False),
    "turn": ("Wait on a chat line, ms", False),
    "turns_1": ("Turns/s, 1 thread", True),
    "turns_16": ("Turns/s, 16 threads", True),
    "import": ("Import, messages/s", True),
    "start": ("Start, s", False),
    "memory": ("Peak memory, MB", False),
    "install": ("Install, MB", False),
}

Figures = dict[str, float]


def trial(*arguments: str) -> Figures:
    done = subprocess.run([sys.executable, "-m", "benchmarks.trial", *arguments], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def install_size(packages: tuple[str, ...]) -> float:
    """Return the megabytes of some installed packages with all that they require, without compiled bytecode."""
    todo, seen, sizes = [Requirement(name) for name in packages], set(), {}
    while todo:
        wanted = todo.pop()
        package = metadata.distribution(wanted.name)
        if (key := (package.name, frozenset(wanted.extras))) not in seen:
            seen.add(key)
            files = (Path(file.locate()) for file in package.files or [] if file.suffix != ".pyc")
            sizes[package.name] = sum(file.stat().st_size for file in files if file.is_file())
            for need in map(Requirement, package.requires or []):
                if not need.marker or any(need.marker.evaluate({"extra": extra}) for extra in {"", *wanted.extras}):
                    todo.append(need)
    return sum(sizes.values()) / 1e6


def run(name: str, model: str, url: str, data: Path) -> Figures:
    with empty_database(url) as database:
        figures = trial(name, database, model, str(data))
        started = time.time()
        figures["start"] = trial(name, database, model)["recalled_at"] - started
    return figures | {"install": install_size(CONTENDERS[name].packages)}


def advantage(ours: Figures, peers: list[Figures], measure: str) -> str:
    theirs = [peer[measure] for peer in peers]
    return f"{ours[measure] / max(theirs) if MEASURES[measure][1] else min(theirs) / ours[measure]:.1f}x"


def plot(results: dict[str, Figures], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 3.4), layout="constrained")
    shown = ["recall", "search_p50", "question_turn", "import"]
    for axes, measure in zip(figure.subplots(1, len(shown), sharey=True), shown, strict=True):
        colours = ["#2a6fdb" if name.startswith("vsmemory") else "#b8bec7" for name in results]
        bars = axes.barh(list(results), [figures[measure] for figures in results.values()], color=colours)
        title, more_is_better = MEASURES[measure]
        axes.bar_label(bars, fmt="%.2f" if measure == "recall" else "%.0f", padding=3)
        axes.set_title(f"{title}\n({'more' if more_is_better else 'less'} is better)", fontsize=10, loc="left")
        axes.set(xticks=[], xmargin=0.2, ylim=(len(results) - 0.5, -0.5))
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--peers", nargs="*", choices=list(CONTENDERS)[1:], default=list(CONTENDERS)[1:])
    options.add_argument("--plot", type=Path, help="where to save a chart")
    arguments = options.parse_args()
    entries = [("vsmemory", "granite"), *((peer, model) for model in MODELS for peer in arguments.peers)]
    results = {}
    print_header("", *(title for title, _ in MEASURES.values()))
    with server(arguments.database_url) as url:
        for name, model in entries:
            figures = results[f"{name}, {model}"] = run(name, MODELS[model], url, arguments.data)
            print_row(f"{name}, {model}", *(figures[measure] for measure in MEASURES))
    for model in MODELS if arguments.peers else []:
        peers = [results[f"{peer}, {model}"] for peer in arguments.peers]
        print_row(
            f"Against the best on {model}", *(advantage(results["vsmemory, granite"], peers, one) for one in MEASURES)
        )
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()
