"""Salt's exceptions."""

from collections.abc import Iterator


class SaltException(Exception):
    """The base of them all."""

    def __init__(self, message: object = "") -> None:
        self.message = self.strerror = str(message)
        super().__init__(self.message)


class CommandExecutionError(SaltException):
    """A function failed. `info` is data that its message goes on to show."""

    def __init__(self, message: object = "", info: object = None) -> None:
        self.error = message.decode() if isinstance(message, bytes) else str(message)
        self.info = info
        rest = {k: v for k, v in info.items() if k != "changes"} if isinstance(info, dict) else info
        self.strerror_without_changes = _with_info(self.error, rest)
        super().__init__(_with_info(self.error, info))


class SaltRenderError(SaltException):
    """A file could not be rendered."""

    def __init__(self, message: object, line_num: int | None = None) -> None:
        self.error, self.line_num = message, line_num
        super().__init__(message)


class SaltInvocationError(SaltException, TypeError):
    """A function was given the wrong arguments."""


class ArgumentValueError(CommandExecutionError):
    """An argument has a value that will not do."""


class CheckError(CommandExecutionError):
    """A check failed."""


class InvalidConfigError(CommandExecutionError):
    """A module's settings are wrong."""


class CommandNotFoundError(SaltException):
    """A program is not installed."""


class MinionError(SaltException):
    """The minion could not do something, such as fetch a file."""


class SaltClientError(SaltException):
    """The master could not be reached."""


class SaltCloudException(SaltException):
    """The base of Salt Cloud's."""


class SaltCloudConfigError(SaltCloudException):
    """A cloud's settings are wrong."""


class SaltConfigurationError(SaltException):
    """The configuration is wrong."""


class TemplateError(SaltException):
    """A template failed."""


class TimeoutError(SaltException):
    """Something took too long."""


def _with_info(message: str, info: object) -> str:
    if not info:
        return message
    lead = message and message + (" " if message[-1] in ".?!" else ". ")
    return f"{lead}Additional info follows:\n\n" + "\n".join(_nested(info, 0))


def _nested(value: object, indent: int, prefix: str = "") -> Iterator[str]:
    """The lines that Salt's usual outputter prints."""
    margin = " " * indent
    if isinstance(value, dict):
        if indent:
            yield f"{margin}----------"
        for key in sorted(value):
            yield f"{margin}{key}:"
            yield from _nested(value[key], indent + 4)
    elif isinstance(value, list | tuple):
        for item in value:
            if isinstance(item, dict | list | tuple):
                yield f"{margin}|_"
            yield from _nested(item, indent + 2 * isinstance(item, dict | list | tuple), "- ")
    else:
        for number, line in enumerate(str(value).splitlines()):
            yield f"{margin}{' ' * len(prefix) if number else prefix}{line}"
