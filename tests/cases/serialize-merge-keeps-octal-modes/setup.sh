printf '%s\n' 'volumes:' '- name: keys' '  defaultMode: 0400' 'replicas: 1' > pod.yml
