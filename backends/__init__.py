"""The back ends that come with the compiler. `targets/backends.py` says what one is."""
