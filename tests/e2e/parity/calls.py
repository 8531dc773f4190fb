"""Make many calls as salt-call would, but start Salt once.

    calls.py CONFIG_FILE CALLS_JSON OUTPUT_FILE

Writes a list with a [return code, value] for each call. One that raised has no value.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import salt.cli.caller
import salt.config
import salt.output


def answer(caller: Any, words: list[str]) -> str:
    caller.opts.update(fun=words[0], arg=words[1:])
    result = caller.call()
    value = salt.output.out_format(result["return"], "json", caller.opts)
    return f"[{int(result.get('retcode', 1))}, {value}]"


def main() -> None:
    config, calls, output = sys.argv[1:]
    caller = salt.cli.caller.Caller.factory(salt.config.minion_config(config))
    answers = []
    for words in json.loads(calls):
        # Load the module once, and call it in a child, so that no call sees another's context.
        caller.minion.functions.get(words[0])
        # What stays if the child raises.
        Path(output).write_text("[1, null]")
        if os.fork() == 0:
            try:
                Path(output).write_text(answer(caller, words))
            finally:
                os._exit(0)
        os.wait()
        answers.append(Path(output).read_text())
    Path(output).write_text(f"[{','.join(answers)}]")


if __name__ == "__main__":
    main()
