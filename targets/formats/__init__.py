"""The runtime's FlatBuffers formats, each described once for the writer and the reader."""

from .tables import Format

ET12, XN01 = Format("program"), Format("xnnpack_graph")
FT01, ETDUMP = Format("flat_tensor"), Format("etdump")
