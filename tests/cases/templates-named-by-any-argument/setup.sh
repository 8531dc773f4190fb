echo "{{ pillar.site.town }}" >text.j2
echo "echo {{ pillar.site.town }} >{{ pillar.root }}/by-name" >script.j2
