# ruff: noqa: F821
import salt.utils.platform


def __virtual__():
    return salt.utils.platform.is_proxy() and "toaster.count" in __proxy__


def count():
    return __proxy__["toaster.count"]()


def hang():
    return __proxy__["toaster.ask"]("/hang")


def visit(port):
    return __proxy__["toaster.visit"](port)


def directly(path):
    connection = __proxy__["toaster.connection"]()
    connection.request("GET", path)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def catching(is_careless=False):
    try:
        __proxy__["toaster.fail"](is_careless)
    except LookupError as error:
        return str(error)
