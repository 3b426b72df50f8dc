"""A page is passed on, so it gives a user's files by name, and not where they are kept."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

#: The keys of a config that hold a file, or files by name.
_FILE_KEYS = ("table", "test", "apply_to", "policies")


def short_names(config: Mapping[str, Any], files: Iterable[str]) -> dict[str, str]:
    """For each absolute path, its file's name, with any folders that tell it from a namesake.

    >>> short_names({"table": "/data/2023/a.csv", "test": "b.csv"}, ["/data/2024/a.csv"])
    {'/data/2023/a.csv': '2023/a.csv', '/data/2024/a.csv': '2024/a.csv'}
    """
    paths = {text: Path(text).expanduser() for text in (*_files(config), *files)}
    names = {}
    for text, path in paths.items():
        if path.is_absolute():
            others, kept = [each.parts for each in paths.values() if each != path], 1
            while any(parts[-kept:] == path.parts[-kept:] for parts in others):
                kept += 1
            names[text] = names[str(path)] = Path(*path.parts[1:][-kept:]).as_posix()
    return names


def _files(keys: Mapping[str, Any], above: str = "") -> Iterator[str]:
    for key, value in keys.items():
        if isinstance(value, Mapping):
            yield from _files(value, key)
        elif isinstance(value, str) and (key in _FILE_KEYS or above in _FILE_KEYS):
            yield value


def with_names(value: Any, names: Mapping[str, str]) -> Any:
    """A config, or a value in it, with these names in place of their paths."""
    if isinstance(value, Mapping):
        return {key: with_names(each, names) for key, each in value.items()}
    return names.get(value, value) if isinstance(value, str) else value


def without_paths(html: str, names: Mapping[str, str], escape: Callable[[str], str]) -> str:
    if not names:
        return html
    escaped = {str(escape(path)): str(escape(name)) for path, name in names.items()}
    paths = "|".join(map(re.escape, sorted(escaped, key=len, reverse=True)))
    return re.sub(rf"(?<![\w.])(?:{paths})", lambda found: escaped[found[0]], html)
