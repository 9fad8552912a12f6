defaults: [cifar10, _self_]

_target_: hmer_pll.pll.data.cifar.Cifar100
url: https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz
checksum: eb9058c3a382ffc7106e4002c42a8d85
