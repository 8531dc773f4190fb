"""Grains that make their own `__salt__`, as Salt's do."""

import prices
import salt.modules.cmdmod

__salt__ = {"run": salt.modules.cmdmod._run_quiet, "all": salt.modules.cmdmod._run_all_quiet}


def shop():
    return {"shop": [__salt__["run"]("uname"), __salt__["all"]("false")["retcode"], prices.gross(1)]}
