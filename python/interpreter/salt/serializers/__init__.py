"""Data as text, and back."""

from salt.exceptions import SaltException, SaltRenderError


class DeserializationError(SaltRenderError):
    """A text is not in its format."""


class SerializationError(SaltException):
    """The format has no form for some data."""
