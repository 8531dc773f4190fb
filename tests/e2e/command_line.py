"""Run salt-call on many command lines, but import Salt once.

    command_line.py CONFIG_DIR LINES_JSON

Prints a list with an [exit code, standard output] for each line.
"""

import json
import os
import sys
import tempfile

import salt.cli.call
import salt.scripts
import salt.state


def answer(config: str, words: list[str]) -> tuple[int, str]:
    with tempfile.TemporaryFile("w+", newline="") as stdout:
        if os.fork() == 0:
            os.dup2(stdout.fileno(), sys.stdout.fileno())
            sys.argv = ["salt-call", "--local", "-c", config, *words]
            sys.exit(salt.scripts.salt_call())
        code = os.waitstatus_to_exitcode(os.wait()[1])
        stdout.seek(0)
        return code, stdout.read()


if __name__ == "__main__":
    print(json.dumps([answer(sys.argv[1], words) for words in json.loads(sys.argv[2])]))
