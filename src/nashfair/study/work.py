"""The work that a study has done, so that each step is taken once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from nashfair.config.loading import Entry
from nashfair.errors import InputError
from nashfair.study.sources import Sources

P = ParamSpec("P")
R = TypeVar("R")
#: A step and its arguments.
Task = tuple["Step[..., Any]", tuple[Hashable, ...]]


class Work:
    def __init__(self, entry: Entry, sources: Sources, done: dict[Task, Any]) -> None:
        entry.require_sound()
        sources.require(entry)
        self.entry, self.keys, self.sources, self.done = entry, entry.description, sources, done

    def require(self, file: str) -> None:
        if remedy := self.keys.lacking.get(file):
            raise InputError(f"The study {self.entry.name} has no {file}. {remedy}")

    def varied(self, entry: Entry, sources: Sources) -> "Work":
        """For another study, with the steps that rest only on what the two have in common."""
        mine, theirs = self.keys.stages, entry.description.stages
        same = {name for name in mine if mine[name] == theirs[name] and sources is self.sources}
        shared = (task for task in self.done if task[0].rests_on and task[0].rests_on <= same)
        return Work(entry, sources, {task: self.done[task] for task in shared})


@dataclass(eq=False)
class Step(Generic[P, R]):
    """A function of a study's work, which runs once for each set of arguments."""

    function: Callable[Concatenate[Work, P], R]
    #: If studies can share its result, the `stages` of their descriptions that must be the same.
    rests_on: set[str]
    #: Whether each process makes its own, since the result is large and quick to make.
    local: bool

    def __post_init__(self) -> None:
        self.__module__, self.__name__ = self.function.__module__, self.function.__name__

    def __reduce__(self) -> str:
        return self.__name__  # it is pickled by name, as a function is

    def task(self, *args: P.args, **kwargs: P.kwargs) -> Task:
        assert not kwargs
        return self, args

    def __call__(self, work: Work, /, *args: P.args, **kwargs: P.kwargs) -> R:
        if (task := self.task(*args, **kwargs)) not in work.done:
            work.done[task] = self.function(work, *args, **kwargs)
        result: R = work.done[task]
        return result


def step(
    *rests_on: str, local: bool = False
) -> Callable[[Callable[Concatenate[Work, P], R]], Step[P, R]]:
    return lambda function: Step(function, set(rests_on), local)
