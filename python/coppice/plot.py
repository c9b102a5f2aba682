"""The figures. Each takes a result and perhaps axes to draw on, and returns the axes.

A new kind is one file in `figures` and one line here. Its parameters become the options of
`coppice plot`.
"""

from .figures.box import box as box
from .figures.breakdown import breakdown as breakdown
from .figures.compare import compare as compare
from .figures.diagnose import diagnose as diagnose
from .figures.flame import flame as flame
from .figures.heatmap import heatmap as heatmap
from .figures.histogram import histogram as histogram
from .figures.parallel import parallel as parallel
from .figures.portability import cascade as cascade
from .figures.portability import navchart as navchart
from .figures.roofline import roofline as roofline
from .figures.scaling import scaling as scaling
from .figures.scatter import scatter as scatter
from .figures.timeline import timeline as timeline
from .figures.violin import violin as violin

KINDS = {name: draw for name, draw in sorted(globals().items()) if callable(draw)}
