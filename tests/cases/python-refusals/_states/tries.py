"""Runs the Python that a state's name is, and gives `answer` as its comment."""

KEPT = []


def code(name):
    variables = {"answer": "", "KEPT": KEPT, **globals()}
    # As part of this file, so that what it catches counts as caught by the author.
    exec(compile(name, __file__, "exec"), variables)  # noqa: S102
    return {"name": name, "result": True, "changes": {}, "comment": str(variables["answer"])}
