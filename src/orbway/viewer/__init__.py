"""The browser sandbox: its server and its page."""
