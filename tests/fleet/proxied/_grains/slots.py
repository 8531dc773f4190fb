import salt.utils.platform

__proxyenabled__ = ["toaster"]


def slots(proxy=None):
    return {"slots": 2 * proxy["toaster.ping"](), "is_proxy": salt.utils.platform.is_proxy()}
