"""Each module prints its figures as JSON. `python -m benchmarks` runs those that need no real model."""

import os

# A benchmark starts real servers, which must never find the developer's own tokens or database.
for name in list(os.environ):
    if name.startswith(("SLACK_", "DISCORD_", "THREADCREW_CONFIG", "THREADCREW_HOME", "THREADCREW_DATABASE")):
        del os.environ[name]
