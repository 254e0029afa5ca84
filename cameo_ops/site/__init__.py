"""The results site and its API, registration, and uploads."""
