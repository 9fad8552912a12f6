# For classes of any kind: nothing is mirrored, and no colour changes.
defaults: [weak, _self_]

weak:
  flip: false
strong:
  flip: false
  cutout: 8
