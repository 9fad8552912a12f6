"""Serve a page on which to draw or upload a formula, or with a classifier, to upload an image.

With no checkpoint it uses the bundled formula reader, which is for non-commercial use.
"""

import logging
import os
import sys
import time
from collections.abc import Sequence
from tempfile import TemporaryDirectory

from hmer_pll.core.errors import InputError, require
from hmer_pll.runtime import command

log = logging.getLogger("hmer_pll")


def main(arguments: Sequence[str]) -> None:
    parser = command.parser("serve", __doc__, "--port 7861")
    command.add_checkpoint(parser)
    parser.add_argument("--device", default="cpu", help="such as cuda (default: cpu)")
    parser.add_argument("--host", default="127.0.0.1", help="(default: 127.0.0.1)")
    parser.add_argument("--port", type=command.positive, default=7860, help="(default: 7860)")
    options = parser.parse_args(arguments)
    require(options.port < 2**16, "--port", options.port, "below 65536")

    # Gradio keeps each upload in this folder, and would leave them there.
    with TemporaryDirectory(prefix="hmer_pll-", ignore_cleanup_errors=True) as uploads:
        os.environ.update(GRADIO_TEMP_DIR=uploads, GRADIO_ANALYTICS_ENABLED="False")
        with command.needing_extra("serve"):
            from hmer_pll.runtime.serving.page import build_page
        from hmer_pll.runtime.loading import load_predictor

        page = build_page(load_predictor(options.checkpoint, options.trust, options.device))
        try:
            _, url, _ = page.launch(
                server_name=options.host,
                server_port=options.port,
                share=False,
                ssr_mode=False,
                footer_links=[],
                run_history=False,
                enable_monitoring=False,
                max_file_size="200mb",
                prevent_thread_lock=True,
                quiet=True,
            )
        except OSError as error:
            raise InputError(
                f"Cannot listen on {options.host}:{options.port}. Name a --port that is free, and "
                "a --host that is this machine."
            ) from error
        if not options.host.startswith(("127.", "localhost", "[::1]")):
            log.warning("The page has no login. Whoever can reach %s can use it.", options.host)
        print(f"Serving on {url} until Ctrl-C", flush=True)
        try:
            while True:
                time.sleep(1)
        finally:
            page.close(verbose=False)


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
