"""Where a package of Salt keeps its own templates. Saltern installs none there."""

TEMPLATE_DIRNAME = "/usr/lib/python3/dist-packages/salt/templates"
