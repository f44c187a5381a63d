"""The Python API, the command line, the xdsl-opt plugin and reports."""
