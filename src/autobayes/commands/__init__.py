"""What the subcommands of ``autobayes`` do. ``autobayes.cli`` imports one when it is run."""
