# Put this file in /etc/salt/policy.d, and the two folders beside it in /etc/salt/actions.
# Then offer the actions under each tenant, as examples/two-tenants does. Give nginx a default_server
# for port 443, as that does too, or a name that nobody has gets the first tenant's site.
actions:
  site:
    doc: An HTTPS site on the shared nginx, in front of a port of yours
    folder: /etc/salt/actions/nginx-site
    params:
      name: {type: hostname, doc: The site's name}
      port: {type: port, doc: Where your application listens on 127.0.0.1}
      certificate: {type: pem, doc: The certificate and its chain}
      key: {type: pem, doc: The certificate's private key}
      max_upload: {type: integer, values: [1-100], default: 1, doc: The largest request in MiB}
    errors:
      certificate: nginx does not take this certificate with this key.
      site: nginx does not take this site. Its name may be too long.
      config is valid: nginx does not take this site.
  service:
    doc: A systemd service that runs a program of yours, as your user
    folder: /etc/salt/actions/systemd-service
    params:
      name: {type: name, doc: What you call the service}
      program: {type: path, doc: The program. It must stay in the foreground}
      port: {type: port, doc: What it gets as PORT}
      memory: {type: integer, values: [16-512], default: 64, doc: Its memory in MiB}
    errors:
      service: The program did not start.
      still runs: The program ended at once.
