"""What a file is compiled for: processors, versions of the runtime, and its formats."""
