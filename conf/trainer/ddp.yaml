# Every GPU of this machine, each with a process. They share each batch.
defaults: [gpu, _self_]

devices: auto
