"""Findings on standard output."""

import os
import sys


def say(text: str) -> None:
    """A reader such as `head` may have seen enough. The exit status is then as it would be."""
    try:
        print(text, flush=True)
    except BrokenPipeError:  # Python flushes once more as it ends
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
