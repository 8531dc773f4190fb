# ruff: noqa: F821
def set(name, value):
    old = __proxy__["toaster.ask"](f"/get/{name}")
    result = {"name": name, "result": True, "changes": {}, "comment": ""}
    if old != value:
        result["changes"] = {"old": old, "new": value}
        if __opts__["test"]:
            result["result"] = None
        else:
            __proxy__["toaster.ask"](f"/set/{name}/{value}")
    return result
