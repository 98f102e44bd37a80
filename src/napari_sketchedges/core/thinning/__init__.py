"""From soft or thick boundaries to lines and surfaces one pixel wide."""
