"""Options as they are typed."""

import json
from typing import Any


def option_value(word: str) -> Any:
    """A number, `true`, `false` or `null` where the word spells one, and else the word."""
    try:
        return json.loads(word)
    except ValueError:
        return word
