from functools import partial

from bench import norms
from bench.rows import Rows

TARGETS = norms.TARGETS

contest = partial(norms.softmax_contest, "log_softmax")
cases = partial(norms.fixed_cases, contest, Rows((2, 4)), norms.SOFTMAX_ROWS)
draw = partial(norms.random_case, contest)
