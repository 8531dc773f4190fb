"""Makes the modules that Saltern has installed callable in a Python minion."""
