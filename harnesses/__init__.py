"""Run a turn of an agent team and yield its events. Needs no bot, database or queue."""
