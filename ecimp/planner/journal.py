"""All that a planner was told, in order. It only grows: even an undo is one more entry."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..logs.topics import Topics

Responses = Mapping[str, Iterable[str]]
CHANGES = ("observe", "amend", "replace", "next_campaign", "add_influencer")  # what undo takes back


class Message(NamedTuple):
    """What a round is about. It has no text if the caller gave its numbers."""

    text: str | None
    context: list[float]


class Place(NamedTuple):
    """A round of a campaign. A log's campaigns have negative numbers."""

    campaign: int
    round: int


class Entry(NamedTuple):
    """One call, in which users go by their number. The file holds the fields in this order."""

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
    users: dict[str, int] = field(default_factory=dict)  # each id's number
    entries: list[Entry] = field(default_factory=list)
    # With these, saving again need not encode or parse old entries: 40 times as fast, on travel.
    encoded: list[bytes] = field(default_factory=list)  # the entries that have been saved
    digest: str = ""  # of the file that was last read or written

    def __post_init__(self) -> None:
        self.reread()

    def reread(self) -> None:
        """Work everything out from the entries that have not been undone."""
        self.influencers: list[str] = list(self.settings["influencers"])
        self.campaign: int = -self.settings["logged_campaigns"]
        self.round = 0
        self.steps: dict[Place, Entry] = {}  # the rounds, and the ends of campaigns
        self.largest: dict[Place, int] = {}  # each step's largest spread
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
        self,
        call: str,
        message: Message | None = None,
        spreads: Responses | None = None,
        at: Place | None = None,
    ) -> None:
        """Make an entry about the present round, or about the earlier one `at`."""
        if at is None:
            at = Place(self.campaign, self.round)
        numbered = {name: self._numbered(users) for name, users in (spreads or {}).items()}
        entry = Entry(call, at.campaign, at.round, message, numbered)
        self.entries.append(entry)
        if call == "undo":
            self.reread()
        else:
            self._apply(entry)

    def continues(self, other: "Journal") -> bool:
        """Whether this journal has everything that the other has."""
        if not other.entries:
            return True
        return (
            self.settings == other.settings
            and self.entries[: len(other.entries)] == other.entries
            and list(self.users)[: len(other.users)] == list(other.users)
        )

    def _numbered(self, users: Iterable[str]) -> list[int]:
        """The users' numbers, in order and without repeats. Someone new takes the next number."""
        numbers = {self.users.setdefault(user, len(self.users)) for user in sorted(users)}
        return sorted(numbers)

    def _apply(self, entry: Entry) -> None:
        place = Place(entry.campaign, entry.round)
        match entry.call:
            case "suggest":
                assert entry.message is not None
                self._stop_waiting(entry.message)
                self.waiting.append(entry.message)
                self.expected = entry.message
            case "withdraw":
                self._stop_waiting(entry.message)
                self.expected = self.waiting[-1] if self.waiting else None
            case "observe":
                self._stop_waiting(entry.message)
                self._set_step(place, entry)
                self.expected = None
                self.campaign = entry.campaign
                self.round = entry.round + 1
            case "next_campaign":
                self._set_step(place, entry)
                self.expected = None
                self.campaign = entry.campaign + 1
                self.round = 0
            case "amend":
                step = self.steps[place]
                merged = {}
                for name, users in step.spreads.items():
                    late = entry.spreads.get(name, [])
                    merged[name] = sorted(set(users + late))
                self._set_step(place, step._replace(spreads=merged))
            case "replace":
                self._set_step(place, self.steps[place]._replace(spreads=entry.spreads))
            case "add_influencer":
                self.influencers += list(entry.spreads)  # the newcomer is its one key
            case "undo":
                self.expected = entry.message or self.expected

    def _stop_waiting(self, message: Message | None) -> None:
        if message in self.waiting:
            self.waiting.remove(message)

    def _set_step(self, place: Place, step: Entry) -> None:
        self.steps[place] = step
        self.largest[place] = max(map(len, step.spreads.values()), default=0)
