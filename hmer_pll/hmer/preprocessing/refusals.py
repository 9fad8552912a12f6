"""Why a picture can have no reading."""

LEAST_LIMIT = 256  # tokens: a picture that so many could fill is never too much
NO_INK = "has no ink"
TOO_MUCH = "has too much for one formula; crop it to one, or read it with --lines"


class ImageError(ValueError):
    """The image has no reading. The message goes on from its name."""
