"""The `courier-gym` command: one file for each subcommand."""
