"""A state that uses a utility."""

import prices


def shown(name, net):
    changes = {"gross": prices.gross(net)}
    return {"name": name, "result": True, "changes": changes, "comment": ""}
