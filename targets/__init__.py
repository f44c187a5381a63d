"""What a file is compiled for: processors, versions of the runtime, its formats, back ends and the options."""
