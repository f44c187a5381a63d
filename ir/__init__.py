"""What the dialects are made of and handled with: constants, sizes, locations, the builder and IR files."""
