"""The error that users can act on."""


class InputError(ValueError):
    """A file, a row or an option cannot be used. The message names the cause and what to change."""
