"""For each limit, a data set in the working folder that is far past it, and the settings for it."""

import struct
import zipfile
import zlib
from pathlib import Path

from PIL import Image, ImageDraw

Settings = dict[str, str]

OWN = {"images": "images", "labels": "labels.txt"}


def _one_image(label: str = "x", size: tuple[int, int] = (30, 20)) -> Settings:
    Path("images").mkdir()
    image = Image.new("1", size)
    ImageDraw.Draw(image).line((0, 0, *size), 1)
    image.save("images/a.png")
    Path("labels.txt").write_text(f"a\t{label}\n")
    return OWN


def max_file_pixels() -> Settings:
    """Write a PNG whose header alone is huge: if it were decoded, it would be called damaged."""
    _one_image()
    content = Path("images/a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + content[24:29]
    checksum = struct.pack(">I", zlib.crc32(header))
    Path("images/a.png").write_bytes(content[:12] + header + checksum + content[33:])
    return OWN


def max_pixels() -> Settings:
    return _one_image(size=(60_000, 60))


def max_tokens() -> Settings:
    return _one_image("x+" * 5_000_000)


def max_nesting() -> Settings:
    return _one_image("{" * 4000 + "x" + "}" * 4000)


def max_inkml_bytes() -> Settings:
    Path("images").mkdir()
    Path("images/a.inkml").write_text(f"<ink><trace>{'1 2,' * 5_000_000}</trace></ink>")
    return {"images": "images"}


def max_archive_bytes() -> Settings:
    with zipfile.ZipFile("data.zip", "w") as archive:
        archive.writestr("data/train/caption.txt", "a x")
        archive.getinfo("data/train/caption.txt").file_size = 2**40
    return {"root": "data.zip"}


LIMITS = [max_file_pixels, max_pixels, max_tokens, max_nesting, max_inkml_bytes, max_archive_bytes]
