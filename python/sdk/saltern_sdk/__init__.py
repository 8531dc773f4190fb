'''Write Salt execution and state modules for Saltern.

A function with annotated parameters and a docstring becomes a Salt function, and the manifest is
derived from it. The module can do what its functions say they need, for the arguments of the call
at hand, and nothing else.

    from saltern_sdk import Outcome, context, file, needs, state

    @state(needs.write("/etc/motd.d/{name}"))
    def present(name: str, text: str = "Welcome") -> Outcome:
        """Keeps a message in place."""
        path = f"/etc/motd.d/{name}"
        if file.read_text(path) == text:
            return Outcome.succeeded("The message is in place")
        if context.is_test():
            return Outcome.pending("The message would be set", text=text)
        file.write(path, text)
        return Outcome.succeeded("The message is set", text=text)

`context`, `file`, `modules`, `net`, `process`, `replace` and `sources` reach the machine. So do
Python's own `open`, `os`, `subprocess` and `socket`, under the same needs.
'''

from ._arguments import Mode
from ._errors import Denied, Error, NotFound
from ._functions import beacon, function, state
from ._outcome import Outcome

__all__ = ["Denied", "Error", "Mode", "NotFound", "Outcome", "beacon", "function", "state"]
