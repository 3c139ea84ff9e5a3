"""Translate between a platform and one neutral vocabulary. No policy lives here."""
