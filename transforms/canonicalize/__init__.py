"""One form for what torch can spell in many ways."""
