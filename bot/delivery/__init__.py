"""Show stored things on a platform, once each, however long it takes and whoever restarts."""
