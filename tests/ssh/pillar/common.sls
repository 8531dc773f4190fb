name: {{ grains.id }}
system: {{ grains.os }}
upstreams: {alpha: 8001, beta: 8002}
