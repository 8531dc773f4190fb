new: {cron.present: [identifier: spaced, minute: 0, hour: 1]}
paused: {cron.present: [minute: 0, hour: 2, comment: "0 2 * * * is at night\nand quiet"]}
gone: cron.absent
