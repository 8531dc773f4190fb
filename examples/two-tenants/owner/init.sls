# What the host's owner sets up, once.
packages:
  pkg.installed:
    - pkgs: [busybox, cron, curl, nginx-light]

# Without it, a name that nobody has would get the first tenant's site.
/etc/nginx/conf.d/unknown-names.conf:
  file.managed:
    - contents: 'server { listen 443 ssl default_server; ssl_reject_handshake on; }'

nginx:
  service.running:
    - reload: true
    - watch: [/etc/nginx/conf.d/unknown-names.conf]

/etc/pki/tenants/ca.key:
  x509.private_key_managed:
    - algo: ec
    - makedirs: true

/etc/pki/tenants/ca.crt:
  x509.certificate_managed:
    - signing_private_key: /etc/pki/tenants/ca.key
    - CN: Tenants of this host
    - basicConstraints: critical, CA:true
    - keyUsage: critical, keyCertSign
    - days_valid: 365
    - mode: '0644'

{% for tenant in ['shop', 'blog'] %}
{{ tenant }}:
  user.present:
    - home: /srv/{{ tenant }}
    - system: true
    - shell: /bin/sh
  file.directory:
    - name: /srv/{{ tenant }}
    - mode: '0700'

{% for tree, source in [('states', 'states'), ('pillar', 'pillar/' ~ tenant)] %}
/srv/tenants/{{ tenant }}/{{ tree }}:
  file.recurse:
    - source: salt://tenants/{{ source }}
    - user: {{ tenant }}
    - dir_mode: '0700'
{% endfor %}
{% endfor %}
