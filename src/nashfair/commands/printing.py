"""Findings on standard output."""

import os
import shutil
import sys
import textwrap


def say(text: str) -> None:
    """A reader such as `head` may have seen enough. The exit status is then as it would be."""
    try:
        print(text, flush=True)
    except BrokenPipeError:  # Python flushes once more as it ends
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def filled(text: str, indent: str = "") -> str:
    """In lines if a person reads it. A label's control characters do not reach the terminal."""
    text = indent + "".join(letter if letter.isprintable() else "\ufffd" for letter in text)
    if not sys.stdout.isatty():
        return text
    width = min(shutil.get_terminal_size().columns, 100)
    return textwrap.fill(text, width, subsequent_indent=indent)
