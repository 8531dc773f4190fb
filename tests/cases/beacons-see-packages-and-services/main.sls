{% macro poll(when) %}
pkg {{ when }}:
  module.run:
    - beacons.poll: [pkg, pkgs: [orchard, bash]]
service {{ when }}:
  module.run:
    - beacons.poll: [service, services: {orchard: {onchangeonly: true, uncleanshutdown: /etc/passwd}}]
{% endmacro %}

{{ poll('before') }}
{{ poll('unchanged') }}
orchard:
  pkg.installed:
    - sources: [orchard: {{ pillar.root }}/orchard.deb]
    - refresh: false
{{ poll('after') }}
