# A server on loopback that has no files, and ends by itself.
mkdir empty
python3 -c '
import http.server, os, signal
os.chdir("empty")
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
open("../port", "w").write(str(server.server_port))
if os.fork() == 0:
    open("../pid", "w").write(str(os.getpid()))
    signal.alarm(120)
    server.serve_forever()
' >/dev/null 2>&1
