"""Serve an HTTP API, and a page on which to write or upload a formula, or to classify an image.

--checkpoint also takes an exported folder. With none it uses the bundled formula reader, which is
for non-commercial use.
"""

import sys
from collections.abc import Sequence
from importlib import import_module

from hmer_pll.core.errors import require
from hmer_pll.runtime.cli import command
from hmer_pll.runtime.inference.options import add_model, load_model


def main(arguments: Sequence[str]) -> None:
    parser = command.parser("serve", __doc__, "--port 7861")
    add_model(parser)
    host = "off loopback it wants a token (default: 127.0.0.1)"
    parser.add_argument("--host", default="127.0.0.1", help=host)
    parser.add_argument("--port", type=int, default=7860, help="0 takes any (default: 7860)")
    options = parser.parse_args(arguments)
    require(0 <= options.port < 2**16, "--port", options.port, "from 0 to 65535")

    with command.needing_extra("serve"):
        import_module("python_multipart")  # FastAPI would ask for it with a traceback
        from hmer_pll.runtime.inference.serving.access import token_for
        from hmer_pll.runtime.inference.serving.app import build_app
        from hmer_pll.runtime.inference.serving.server import address_of, listen, server_of

    token = token_for(options.host)
    with listen(options.host, options.port) as listener:
        app = build_app(load_model(options), token)
        print(f"Serving on {address_of(listener, token)} until Ctrl-C", flush=True)
        server_of(app).run([listener])


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
