"""Commands: one table, from which Slack, Discord, the CLI and `help` are all drawn."""
