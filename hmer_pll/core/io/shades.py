"""An image of any mode, as the eye sees it."""

import numpy as np
from PIL import Image, ImageOps

_DEPTHS = (8, 12, 16)  # bits


def as_seen(image: Image.Image, mode: str) -> Image.Image:
    """The image upright, opaque, and with 8 bits a channel."""
    upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith(("I", "F")):
        upright = _in_eight_bits(upright)
    if not upright.has_transparency_data:
        return upright.convert(mode)
    upright = upright.convert("RGBA")
    grey, alpha = np.asarray(upright.convert("LA")).reshape(-1, 2).T
    if alpha.mean() > 127:  # paper with holes, which get the paper's shade
        shade = int(np.median(grey[alpha > 127]))
    else:  # ink alone, which gets paper that it shows on
        inked = alpha > 0
        shade = 0 if inked.any() and np.average(grey[inked], weights=alpha[inked]) > 127 else 255
    paper = Image.new("RGBA", upright.size, (shade, shade, shade))
    return Image.alpha_composite(paper, upright).convert(mode)


def _in_eight_bits(image: Image.Image) -> Image.Image:
    """A deep image, scaled by the bits that its values use. `convert` would clip them."""
    values = np.nan_to_num(np.asarray(image), posinf=0, neginf=0)
    least, most = float(values.min()), float(values.max())
    # Signed or 32-bit values, and floats that run neither to 1 nor to 255 or more.
    if least < 0 or most >= 2**16 or (image.mode == "F" and not (0.1 < most <= 1 or most > 32)):
        values = (255 * (values.astype(np.float64) - least) / (most - least or 1)).round()
    elif image.mode == "F":
        values = (255 * values if most <= 1 else values).round().clip(max=2**16 - 1)
    depth = next(bits for bits in _DEPTHS if int(values.max()) < 2**bits)
    return Image.fromarray((values.astype(np.uint16) >> (depth - 8)).astype(np.uint8))
