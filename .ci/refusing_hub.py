"""Run a command as a new user would on a network that refuses the weights.

python .ci/refusing_hub.py COMMAND...
"""

import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Refusal(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_error(403)


with ThreadingHTTPServer(("127.0.0.1", 0), Refusal) as hub, tempfile.TemporaryDirectory() as cache:
    threading.Thread(target=hub.serve_forever, daemon=True).start()
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("HF_", "FEWFACE_"))
    }
    environment |= {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "XDG_CACHE_HOME": cache,
        "no_proxy": f"127.0.0.1,{os.environ.get('no_proxy', '')}",
    }
    sys.exit(subprocess.run(sys.argv[1:], env=environment).returncode)
