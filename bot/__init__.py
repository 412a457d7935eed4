"""The application: settings, wiring, use cases and the chat."""
