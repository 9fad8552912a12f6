# Two processes on the CPU, which share each batch and the threads.
defaults: [cpu, _self_]

devices: 2
