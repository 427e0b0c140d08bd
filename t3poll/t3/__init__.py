"""A client for T3 Code: finding its server, getting a token, reading threads and sending messages."""
