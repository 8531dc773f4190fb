# No file that holds this pillar value may be world-readable, and no diff or log shows it.
secrets: ['shop:database:password']
