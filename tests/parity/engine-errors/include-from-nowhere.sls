include: [{nowhere: x}]
