"""What an import did."""

from collections import Counter
from dataclasses import dataclass, field

BROKEN = "broken record"
_NAMED = 100


@dataclass
class ImportReport:
    added: int = 0  # messages that are new, or that differ from the stored one with their id
    unchanged: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    broken: list[str] = field(default_factory=list)  # the first hundred broken records: where, and what is wrong

    def note_broken(self, position: str, fault: str) -> None:
        self.skipped[BROKEN] += 1
        if len(self.broken) < _NAMED:
            self.broken.append(f"{position}: {fault}")
