"""All that a planner was told, in order. It only grows: even an undo is one more entry."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..logs.topics import Topics

Message = list[Any]  # its text or None, and its context
Responses = Mapping[str, Iterable[str]]
CHANGES = ("observe", "amend", "replace", "next_campaign", "add_influencer")  # what undo takes back


class Entry(NamedTuple):
    """One call. A log's campaigns have negative numbers, and users go by their number."""

    call: str
    campaign: int
    round: int
    message: Message | None
    spreads: dict[str, list[int]]


@dataclass
class Journal:
    """The entries, and the state of affairs to which they add up."""

    settings: dict[str, Any]
    topics: Topics | None = None
    users: dict[str, int] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    # With these, saving again need not encode or parse old entries, which is 10 times as fast.
    encoded: list[bytes] = field(default_factory=list)  # the entries that have been saved
    digest: str = ""  # of the file that was last read or written

    def __post_init__(self) -> None:
        self.reread()

    def reread(self) -> None:
        """Work everything out from the entries that have not been undone."""
        self.influencers: list[str] = list(self.settings["influencers"])
        self.campaign, self.round = -self.settings["logged_campaigns"], 0
        self.steps: dict[tuple[int, int], Entry] = {}  # the rounds, and the ends of campaigns
        self.largest: dict[tuple[int, int], int] = {}  # each step's largest spread
        self.waiting: list[Message] = []
        self.expected: Message | None = None  # the one that the caller can be taken to mean
        _, undone = self.changes()
        for number, entry in enumerate(self.entries):
            if number not in undone:
                self._apply(entry)

    def changes(self) -> tuple[list[int], set[int]]:
        """The numbers of the entries that can be undone, and of those that have been."""
        standing: list[int] = []
        undone = set()
        for number, entry in enumerate(self.entries):
            if entry.call == "undo":
                undone.add(standing.pop())
            elif entry.call in CHANGES and entry.campaign >= 0:
                standing.append(number)
        return standing, undone

    def add(
        self, call: str, message: Any = None, spreads: Responses | None = None, at: Any = None
    ) -> None:
        """Make an entry about the present round, or the one `at` a campaign and a round."""
        t, h = at or (self.campaign, self.round)
        numbered = {name: self._numbered(users) for name, users in (spreads or {}).items()}
        self.entries.append(Entry(call, t, h, message, numbered))
        if call == "undo":
            self.reread()
        else:
            self._apply(self.entries[-1])

    def continues(self, other: "Journal") -> bool:
        """Whether this journal has everything that the other has."""
        start = self.entries[: len(other.entries)], list(self.users)[: len(other.users)]
        same = self.settings == other.settings and start == (other.entries, list(other.users))
        return same or not other.entries

    def _numbered(self, users: Iterable[str]) -> list[int]:
        return sorted({self.users.setdefault(user, len(self.users)) for user in sorted(users)})

    def _apply(self, entry: Entry) -> None:
        call, t, h, message, spreads = entry
        if call in ("suggest", "observe", "withdraw") and message in self.waiting:
            self.waiting.remove(message)
        if call == "suggest" and message:
            self.waiting.append(message)
        if call in ("suggest", "withdraw"):
            self.expected = self.waiting[-1] if self.waiting else None
        elif call == "undo":
            self.expected = message or self.expected
        elif call == "add_influencer":
            self.influencers += spreads
        elif call == "amend":
            before = self.steps[t, h].spreads.items()
            self._set(t, h, {name: sorted({*us, *spreads.get(name, ())}) for name, us in before})
        elif call == "replace":
            self._set(t, h, spreads)
        else:
            self.campaign, self.round = (t, h + 1) if call == "observe" else (t + 1, 0)
            self.steps[t, h], self.expected = entry, None
            self._set(t, h, spreads)

    def _set(self, t: int, h: int, spreads: dict[str, list[int]]) -> None:
        self.steps[t, h] = self.steps[t, h]._replace(spreads=spreads)
        self.largest[t, h] = max(map(len, spreads.values()), default=0)
