"""The `fastemb` command has one module for each subcommand."""
