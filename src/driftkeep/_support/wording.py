"""Phrases that pages and commands share."""


def listed(phrases: list[str]) -> str:
    """
    >>> listed(["a", "b", "c"])
    'a, b and c'
    """
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "window"), counted(1200, "window")
    ('1 window', '1,200 windows')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(share: float | None) -> str:
    """A dash stands for a share that is not defined."""
    return "–" if share is None or share != share else f"{share:.0%}"
