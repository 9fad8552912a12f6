"""The release. The package offers it as `hmer_pll.__version__`."""

__version__ = "0.3.0.dev0"
