"""The `forestwalk` command: one module for each of its subcommands."""
