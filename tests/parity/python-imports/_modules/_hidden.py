"""No module, but it can be imported."""

THREE = 3
