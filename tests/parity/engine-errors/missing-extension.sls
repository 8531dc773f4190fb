extend:
  unheard-of:
    pkg.installed: []
