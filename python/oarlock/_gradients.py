"""The gradient rules of all families."""

from oarlock._rules.boxes import RULES as BOXES
from oarlock._rules.elementwise import RULES as ELEMENTWISE
from oarlock._rules.heads import RULES as HEADS
from oarlock._rules.indexing import RULES as INDEXING
from oarlock._rules.movement import RULES as MOVEMENT
from oarlock._rules.norms import RULES as NORMS
from oarlock._rules.order import RULES as ORDER
from oarlock._rules.reduce import RULES as REDUCE
from oarlock._rules.roi import RULES as ROI
from oarlock._rules.scan import RULES as SCAN
from oarlock._rules.selection import RULES as SELECTION
from oarlock._rules.windows import RULES as WINDOWS

RULES = {
    **BOXES,
    **ELEMENTWISE,
    **HEADS,
    **INDEXING,
    **MOVEMENT,
    **NORMS,
    **ORDER,
    **REDUCE,
    **ROI,
    **SCAN,
    **SELECTION,
    **WINDOWS,
}
