"""Execution modules, for Salt's loader."""
