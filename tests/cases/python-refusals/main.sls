{% set tries = {
  "exists": "import os; answer = os.path.exists('/etc/shadow')",
  "glob": "import glob; answer = glob.glob('/etc/*')",
  "walk": "import os; answer = list(os.walk('/etc'))",
  "caught": "try: open('/etc/shadow')\nexcept PermissionError as error: answer = error.errno",
  "unwaited": "import subprocess; subprocess.Popen(['touch', 'ROOT/unwaited'])",
  "unclosed": "KEPT.append(open('ROOT/unclosed', 'w')); KEPT[0].write('kept')",
  "at-exit": "import atexit; atexit.register(lambda: open('ROOT/at-exit', 'w').write('last'))",
  "socket": "import socket\ntry: socket.socket(type=socket.SOCK_DGRAM)\nexcept OSError: answer = 'closed'",
  "thread": "import threading; threading.Thread(target=print).start()",
  "salt-client": "import salt.client; salt.client.Caller()",
  "test-changed": "__opts__['test'] = True; __states__['file.touch']('ROOT/touched')",
  "old-names": "import salt.utils; from salt.ext.six.moves.urllib.parse import quote; answer = quote(salt.utils.to_str(b'a b'))",
  "argparse": "import argparse; answer = argparse.ArgumentParser().format_usage()",
  "traceback": "import json, traceback\ntry: json.loads('{')\nexcept ValueError: answer = traceback.format_exc()",
  "portable": "import subprocess; subprocess.run(['id'], startupinfo=None, creationflags=0)",
  "disk": "import shutil; answer = shutil.disk_usage('ROOT/unclosed').total",
  "random": "import random, uuid; answer = random.random(), uuid.uuid4()",
  "environment": "import os; answer = dict(os.environ)",
} %}
{% for id, code in tries.items() %}
{{ id }}:
  tries.code:
    - name: {{ code | replace("ROOT", pillar.root) | json }}
{% endfor %}
