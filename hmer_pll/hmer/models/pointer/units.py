"""The units in which the pointer network sees and answers. This file needs no PyTorch."""

STRIDE = 8  # the cell (r, c) is centred on the pixel (8r, 8c)
DIGIT_HEIGHT = 21.0  # in pixels: the size at which a formula is read
SIZE_UNIT = 16.0  # a digit's height, in pixels, of which the network gives a size as a multiple
START = -2.0  # the column and the row of step 0, outside the image
TILT_UNIT = 0.2  # radians, in which the network gives a tilt
