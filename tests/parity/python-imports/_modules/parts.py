"""The parts of Salt that production trees import."""

from collections import OrderedDict

import salt.modules.file
from salt._compat import ipaddress
from salt.exceptions import SaltCloudConfigError, SaltException
from salt.serializers.yaml import deserialize, serialize
from salt.utils.network import mac2eui64


def used():
    prefixes = (None, "2001:db8::1/64", "2001:db8::/120", "nonsense")
    data = ("a", None, OrderedDict(b=(1, 2), a={"é": "x\ny"}))
    return [
        str(ipaddress.ip_network("10.0.0.0/8")[1]),
        isinstance(SaltCloudConfigError("a"), SaltException),
        [serialize(item) for item in data],
        serialize(data[2], default_flow_style=False),
        deserialize("{mode: 0644, list: [yes]}"),
        [mac2eui64(mac, it) for mac in ("00:1A:2b:3c:4d:5e", "0200.0000.0001") for it in prefixes],
        salt.modules.file.basename("/a/b"),
    ]
