# Arguments of lightning.Trainer. Add any other with a +, as in +trainer.profiler=simple.
accelerator: auto  # CUDA, else the CPU
devices: 1  # on each machine; they share each batch
num_nodes: 1  # machines, under torchrun or SLURM
precision: auto  # bf16-mixed where the hardware has it, else 32-true
max_epochs: 1  # auto is 760,000 ÷ the training samples, within 16 to 80
max_time: null  # DD:HH:MM:SS
accumulate_grad_batches: 1
gradient_clip_val: null
limit_train_batches: null
limit_val_batches: null
limit_test_batches: null
