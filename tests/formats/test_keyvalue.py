"""`file.keyvalue`, judged by the shell, `ssh -G` and configparser."""

import configparser

from rig import State, main, run, same, text_of


def edit(sample, path, read, wanted, **arguments):
    expected = read(path)
    adding = sample.choice([{}, {"append_if_not_found": True}, {"prepend_if_not_found": True}])
    if not expected.keys() >= wanted.keys():
        adding = adding or {"append_if_not_found": True}
    yield State("file.keyvalue", path, key_values=wanted, **adding, **arguments)
    same(read(path), expected | wanted)


def shell(sample):
    def read(path):
        lines = run("sh", "-aec", '. "$0"; env', path, env={}).splitlines()
        return dict(line.split("=", 1) for line in lines)

    keys, values = ["OPTS", "OPTS_EXTRA", "MY_OPTS", "opts", "PORT", "DIR"], ["1", "a=b", "/srv/x", "yes"]
    lines = []
    for key in sample.choices(keys, k=sample.randint(0, 8)):
        value = sample.choice([*values, "", '"two words"', "'PORT=1'", "1 # why", "caf\udce9"])
        lines.append(sample.choice(["", "", "", "#", "# "]) + f"{key}={value}")
        lines += sample.some(["", "# Set PORT=80 here.", "\t"], 0, 1)
    wanted = {key: sample.choice(values) for key in sample.some(keys, 1, 3)}
    arguments = sample.choice([{}, {}, {"uncomment": "# "}, {"count": -1}])
    yield from edit(sample, sample.write("default", lines, crlf=False), read, wanted, **arguments)


def spaced(sample):
    """As sysctl.conf and pwquality.conf are: indentation means nothing, and the last line of a key wins."""

    def read(path):
        parser = configparser.RawConfigParser(strict=False)
        parser.read_file(["[all]", *(line.strip() for line in text_of(path).split("\n"))])
        return dict(parser["all"])

    keys, values = ["vm.swappiness", "vmxswappiness", "net.ip", "net.ip_forward", "minlen"], ["0", "14", "4096 87380"]
    lines = []
    for key in sample.choices(keys, k=sample.randint(0, 8)):
        separator = sample.choice(["=", " = ", "\t=\t", " =", "= "])
        lines.append(sample.choice(["", "", "", "#", "; "]) + key + separator + sample.choice(values))
        lines += sample.some(["", "# a note"], 0, 1)
    wanted = {key: sample.choice(values) for key in sample.some(keys, 1, 3)}
    yield from edit(sample, sample.write("sysctl.conf", lines), read, wanted, separator=sample.choice(["=", " = "]))


def ssh(sample):
    """The first line of a key wins, and a `Host` block keeps its own."""

    def read(host):
        return dict(line.split(" ", 1) for line in run("ssh", "-G", "-F", path, host).splitlines())

    def line(key):
        return sample.choice([key, key, key.lower()]) + sample.choice([" ", "\t", "   "]) + str(sample.randint(1, 99))

    keys = ["Port", "ConnectTimeout", "ConnectionAttempts", "ServerAliveInterval", "ServerAliveCountMax"]
    general = sample.some(keys, 1, 4)
    lines = [sample.choice(["", "#"]) + line(key) for key in sample.some(general, 0, 2)] + list(map(line, general))
    block = ["Host inner", *(sample.choice(["\t", "    "]) + line(key) for key in sample.some(keys, 1, 3))]
    path = sample.write("ssh_config", lines + block)
    key, before = sample.choice(general), {host: read(host) for host in ["outer", "inner"]}
    yield State("file.keyvalue", path, key=key, value=222, separator=" ", key_ignore_case=True)
    for host, settings in before.items():
        same(read(host), settings | {key.lower(): "222"})
    same(text_of(path).splitlines()[-len(block) :], block)


main(shell, spaced, shell, spaced, ssh, count=100)
