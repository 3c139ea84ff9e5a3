"""Keep things. The only SQL about our own state: one small store for each subject."""
