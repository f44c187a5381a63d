"""Reading a .pte, and loading and calling it on the stock runtime."""
