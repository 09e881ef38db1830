# `make generate` writes this file.
from oarlock._signatures.boxes import *  # noqa: F403
from oarlock._signatures.elementwise import *  # noqa: F403
from oarlock._signatures.heads import *  # noqa: F403
from oarlock._signatures.image import *  # noqa: F403
from oarlock._signatures.indexing import *  # noqa: F403
from oarlock._signatures.movement import *  # noqa: F403
from oarlock._signatures.norms import *  # noqa: F403
from oarlock._signatures.order import *  # noqa: F403
from oarlock._signatures.proposals import *  # noqa: F403
from oarlock._signatures.reduce import *  # noqa: F403
from oarlock._signatures.roi import *  # noqa: F403
from oarlock._signatures.scan import *  # noqa: F403
from oarlock._signatures.search import *  # noqa: F403
from oarlock._signatures.selection import *  # noqa: F403
from oarlock._signatures.suppression import *  # noqa: F403
from oarlock._signatures.windows import *  # noqa: F403
