"""The runtime's FlatBuffers formats, each described once for the writer and the reader."""

from .tables import Format

ET12, XN01, ETDUMP = Format("program"), Format("xnnpack_graph"), Format("etdump")
