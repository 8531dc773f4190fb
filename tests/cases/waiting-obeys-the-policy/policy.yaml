functions: [state.*, loop.*, test.*, network.*, dnsutil.*]
connect: ['tcp://127.0.0.1:1']
