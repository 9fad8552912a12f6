"""The bundled formula reader. NOTICE.md, beside it, has its licence."""

from pathlib import Path

BUNDLED = Path(__file__).with_name("reader.ckpt")
