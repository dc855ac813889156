"""The one error that users are meant to see."""


class InputError(ValueError):
    """A file, table, model or setting that can't be used. The message names the cause."""
