site:
  town: Halle
  text: {% raw %}"{{ pillar.site.town }}"{% endraw %}
