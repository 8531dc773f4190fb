"""A module that is a package."""

import ledger


def total():
    return ledger.YEAR * 10
