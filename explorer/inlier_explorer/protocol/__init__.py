"""What a run says to the browser: its events, their encoding and their pace."""
