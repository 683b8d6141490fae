"""The `fastemb` command, with one module for each subcommand."""
