also: [changes, comment, order]
