every_n_steps: 50  # how often the loss and the learning rate are logged
