# ruff: noqa: F821
import http.client
import json

__proxyenabled__ = ["toaster"]

KEPT = {}


def init(opts):
    KEPT["connection"] = http.client.HTTPConnection(opts["proxy"]["host"], opts["proxy"]["port"])
    # Or it would connect again by itself.
    KEPT["connection"].auto_open = False
    KEPT["connection"].connect()
    ask("/login")


def initialized():
    return "connection" in KEPT


def ask(path):
    KEPT["connection"].request("GET", path)
    return json.load(KEPT["connection"].getresponse())


def ping():
    return ask("/ping")["ret"]


def alive(opts):
    return ping()


def grains():
    return ask("/info")


def shutdown(opts):
    ask("/logout")


def connection():
    return KEPT["connection"]


def count():
    __context__["count"] = __context__.get("count", 0) + 1
    return __context__["count"]


def visit(port):
    elsewhere = http.client.HTTPConnection("127.0.0.1", port)
    elsewhere.request("GET", "/ping")
    return elsewhere.getresponse().status


def fail(is_careless):
    raise LookupError("wrong password " + __opts__["proxy"]["password"] if is_careless else "no such slot")
