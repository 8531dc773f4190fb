#!py


def run():
    return {"prices": {"salt": 3 * __grains__["site"]["floor"]}}
