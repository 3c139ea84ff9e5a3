"""A model that runs on this machine, in a child process: `process` is our side and `main` is the child's."""
