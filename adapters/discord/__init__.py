"""Discord: discord.py holds the socket and obeys the rate limits; payloads stay plain JSON."""
