"""The commands' arguments, Hydra's overrides, messages and exit statuses."""
