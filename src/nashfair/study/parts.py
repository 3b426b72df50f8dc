"""Parts of an object that are worked out once, and on several cores if asked."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import wraps
from typing import Any, TypeVar, cast

#: The name of a method or a property that is `kept`, and then its arguments.
Step = tuple[Any, ...]
Method = TypeVar("Method", bound=Callable[..., Any])


class Worker:
    _done: dict[Step, Any]


def kept(method: Method) -> Method:
    """The method runs once for each set of arguments, and its result is a part of the worker."""

    @wraps(method)
    def once(self: Worker, *arguments: Hashable) -> Any:
        if (step := (method.__name__, *arguments)) not in self._done:
            self._done[step] = method(self, *arguments)
        return self._done[step]

    return cast(Method, once)


def work(worker: Worker, stages: Sequence[Mapping[Step, str]], cores: int) -> Iterator[str]:
    """Take the stages in turn, and the steps of each side by side. Yield their names when done."""
    for steps in stages:
        if min(cores, len(steps)) < 2:
            for step, name in steps.items():
                _do(worker, step)
                yield name
            continue
        with ProcessPoolExecutor(
            min(cores, len(steps)), initializer=_adopt, initargs=(worker,)
        ) as pool:
            for name, parts in zip(steps.values(), pool.map(_do_adopted, steps), strict=True):
                worker._done |= parts
                yield name


def _do(worker: Worker, step: Step) -> dict[Step, Any]:
    """The step's part, and any other that it had to work out."""
    before, (method, *arguments) = set(worker._done), step
    if callable(found := getattr(worker, method)):
        found(*arguments)
    return {step: part for step, part in worker._done.items() if step not in before}


_adopted: Worker


def _adopt(worker: Worker) -> None:
    """In a new process, which ends quietly at Ctrl-C, and does not outlive its parent."""
    global _adopted
    _adopted = worker
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    parent: Any = multiprocessing.parent_process()
    threading.Thread(target=lambda: parent.join() or os._exit(1), daemon=True).start()


def _do_adopted(step: Step) -> dict[Step, Any]:
    return _do(_adopted, step)
