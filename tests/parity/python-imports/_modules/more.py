"""Imports in each way."""

import _hidden
import base
import ledger.books
import prices


def imported():
    return [base.two(), _hidden.THREE, prices.gross(100), ledger.books.YEAR, ledger.YEAR]


def utilities():
    utils = __utils__  # noqa: F821
    return [utils["prices.gross"](200), utils["cash.rounded"](13), "till.rounded" in utils]


def left():
    return __context__.get("left")  # noqa: F821
