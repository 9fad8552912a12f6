# Endless new formulas from CROHME's training split alone, drawn as its bitmaps are.
defaults: [synthesis, _self_]

sources: [crohme]
photos: false
