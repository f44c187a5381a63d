"""What a file is compiled for: the versions of the runtime."""
