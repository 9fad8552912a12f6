defaults: [handwriting, _self_]

paste: 0.2
