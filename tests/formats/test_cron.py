"""The `cron` states, judged by `crontab` and by which variables hold for which job."""

import re
from pathlib import Path

from rig import State, main, run, same

MARKER = "# Lines below here are managed by Salt, do not edit"
TIMES = ["0 1 * * *", "*/5 * * * *", "0\t4  1,15 * mon-fri", "  30 2 * jan 0", "@reboot", "@daily"]
TAILS = ["", " --level=2", "  two   blanks", " >/dev/null 2>&1", " # why", " $(date +\\%F)", " 'café'"]
VARIABLES = ["MAILTO", "PATH", "TZ"]
JOBS = ["backup", "backup-db", "report", "sync"]


def jobs(user):
    """Each job's time, command and variables, by the command's first word."""
    text = run("crontab", "-u", user, "-l", codes=(0, 1))
    run("crontab", "-n", "-", input=text.encode())
    found, variables = {}, {}
    for line in map(str.strip, text.split("\n")):
        if variable := re.fullmatch(r"""(\w+)\s*=\s*(["']?)(.*)\2""", line):
            variables = variables | {variable[1]: variable[3]}
        elif line and not line.startswith("#"):
            *time, command = line.split(None, 1 if line.startswith("@") else 5)
            found.setdefault(command.split()[0], []).append((" ".join(time), command, variables))
    return found


def crontab(sample):
    """Gives a new user a crontab. Returns its managed lines."""

    def part(names, is_managed):
        lines = []
        for name in names:
            for variable in sample.some(VARIABLES, 0, 1):
                lines.append(
                    variable + sample.choice(["=", " = "]) + sample.choice(["a", '""', '"b c d e f g"', "/x:/y"])
                )
            lines += sample.some(["", "# a note", "#0 0 * * * retired", "# m h  dom mon dow   command"], 0, 2)
            if is_managed and name in JOBS:
                lines.append(f"# SALT_CRON_IDENTIFIER:{name}")
            lines.append(sample.choice(TIMES) + sample.choice([" ", "\t"]) + name + sample.choice(TAILS))
        return lines

    with open("/etc/passwd", "a") as users:
        users.write(f"{sample.name}:x:{sample.randrange(10**5, 10**9)}:100::/:/bin/sh\n")
    sample.watched.append(Path("/var/spool/cron/crontabs", sample.name))
    own = part(sample.some(["own1", "own2"], 0, 2), False)
    names = sample.some([*JOBS, "hand1", "hand2"], 0, 5)
    managed = part(names + sample.some(names, 0, 1), True)
    if lines := own + [MARKER] * bool(managed) + managed:
        run("crontab", "-u", sample.name, "-", input="\n".join([*lines, ""]).encode())
    return managed


def present(sample):
    crontab(sample)
    expected, name = jobs(sample.name), sample.choice(JOBS)
    time, arguments = sample.choice([("7 3 * * *", {"minute": 7, "hour": 3}), ("@weekly", {"special": "@weekly"})])
    command = name + sample.choice(TAILS)
    arguments |= sample.choice([{}, {"comment": "why"}, {"comment": "two\nlines"}])
    yield State("cron.present", command, user=sample.name, identifier=name, **arguments)
    after = jobs(sample.name)
    [job], old = after.pop(name), expected.pop(name, [])
    same(job[:2], (time, command))
    assert not old or job[2] in [variables for *_, variables in old], f"{job} has other variables than {old}"
    same(after, expected)


def absent(sample):
    crontab(sample)
    expected, name = jobs(sample.name), sample.choice(JOBS)
    function, arguments = sample.choice([("cron.absent", {}), ("cron.present", {"commented": True})])
    yield State(function, name, user=sample.name, identifier=name, **arguments)
    expected.pop(name, None)
    same(jobs(sample.name), expected)


def variable(sample):
    """The jobs above the marker are the user's own. Of the others, those that the variable held for follow it."""
    managed, name = crontab(sample), sample.choice(VARIABLES)
    before, value = jobs(sample.name), sample.choice([None, "new", "a b"])
    if value:
        yield State("cron.env_present", name, user=sample.name, value=value)
    else:
        yield State("cron.env_absent", name, user=sample.name)

    def apart(found):
        return {
            job: [
                (time, command, held if job.startswith("own") else held | {name: ...}) for time, command, held in copies
            ]
            for job, copies in found.items()
        }

    after = jobs(sample.name)
    same(apart(after), apart(before))
    text = run("crontab", "-u", sample.name, "-l", codes=(0, 1))
    settings = re.findall(rf"^{name} ?= ?(.*)", text.partition(MARKER)[2], re.MULTILINE)
    same(set(settings), {value} if value else set())
    start = next((number for number, line in enumerate(managed) if line.startswith(name)), 0)
    for job in JOBS:
        if value and f"# SALT_CRON_IDENTIFIER:{job}" in managed[start:]:
            same(after[job][-1][2].get(name), value)


main(present, absent, present, variable, count=60)
