"""Discord: discord.py holds the socket and makes the calls; payloads stay plain JSON."""
