"""From a photo to the look of the training images: background removal, cropping, rescaling."""
