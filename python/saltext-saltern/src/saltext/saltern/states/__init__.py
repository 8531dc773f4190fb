"""State modules, for Salt's loader."""
