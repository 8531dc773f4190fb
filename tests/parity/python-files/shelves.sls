#!py


def run():
    states = {}
    for number, goods in enumerate(__pillar__["shop"]["goods"]):
        states[f"shelf-{goods}"] = {
            "file.managed": [
                {"name": f"{__pillar__['root']}/shelf{number}"},
                {"contents": f"{goods} in {__grains__['site']['city']}, from {__sls__} in {__env__}"},
            ]
        }
    return states
