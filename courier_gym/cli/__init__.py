"""The `courier-gym` command."""
