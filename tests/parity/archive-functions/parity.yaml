debian: true
packages: [unzip, zip]
paths: []
ignore_contents: ['*.zip', '*.tgz', '*.tar']
