"""The analyses of one viewer, kept in step with its layers. The docks are views of this, and hold nothing."""
