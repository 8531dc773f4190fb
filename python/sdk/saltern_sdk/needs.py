"""The capabilities that a function can ask for, as in `needs.write("/etc/motd.d/{name}")`.

`docs/manifest.md` says what each allows, and how a template binds to the call's arguments.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Need:
    """A capability, the templates of its objects, and the argument that it depends on."""

    can: str
    on: tuple[str, ...]
    when: str | None


@dataclass(frozen=True)
class Capability:
    """Something that the host can do for a module. Call it to get a `Need`."""

    name: str

    def __call__(self, *on: str, when: str | None = None) -> Need:
        """Asks for it on these objects, or for a program with this one argument list.

        With `when`, it counts only if the argument of that name is true.
        """
        return Need(self.name, on, when)


stat = Capability("stat")
read = Capability("read")
read_key = Capability("read-key")
use_key = Capability("use-key")
write = Capability("write")
parents = Capability("parents")
link = Capability("link")
chown = Capability("chown")
setuid = Capability("setuid")
source = Capability("source")
send = Capability("send")
connect = Capability("connect")
consult = Capability("consult")
render = Capability("render")
grain = Capability("grain")
pillar = Capability("pillar")
option = Capability("option")
call = Capability("call")
state = Capability("state")
probe = Capability("probe")
change = Capability("change")
shell = Capability("shell")
script = Capability("script")
run_as = Capability("run-as")
environment = Capability("environment")
list_packages = Capability("list-packages")
refresh_packages = Capability("refresh-packages")
install = Capability("install")
uninstall = Capability("uninstall")
hold = Capability("hold")
service_status = Capability("service-status")
service = Capability("service")
list_accounts = Capability("list-accounts")
user = Capability("user")
group = Capability("group")
mount = Capability("mount")
kernel_module = Capability("kernel-module")
signal = Capability("signal")
power = Capability("power")
mine = Capability("mine")
publish = Capability("publish")
event = Capability("event")
