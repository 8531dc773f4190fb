"""Checks on what a user wrote."""
