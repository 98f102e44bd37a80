"""The scripts that rebuild the bundled models. Each is seeded."""
