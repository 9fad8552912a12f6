# The baseline for ambiguous transcriptions: CAN on one candidate of each set, drawn once.
defaults: [can, _self_]

guess: true
