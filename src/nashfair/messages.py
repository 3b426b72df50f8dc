"""What users are told besides results and errors."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Level = Literal["note", "caution", "warning"]


class Message(NamedTuple):
    level: Level
    text: str

    def __str__(self) -> str:
        return self.text if self.level == "note" else f"{self.level.capitalize()}: {self.text}"


def note(text: str) -> Message:
    """What was counted or done, such as the rows that were skipped."""
    return Message("note", text)


def caution(text: str) -> Message:
    """What limits one method or one figure."""
    return Message("caution", text)


def warning(text: str) -> Message:
    """What can change the answer, and so must be checked."""
    return Message("warning", text)


def texts(messages: Iterable[Message], *levels: Level) -> list[str]:
    """Those of these levels, each once."""
    return list(dict.fromkeys(text for level, text in messages if level in levels))
