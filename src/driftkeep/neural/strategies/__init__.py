"""The strategies that come with driftkeep. Each has one name for its file, class and option."""

from driftkeep.neural.strategies.adapters import Adapters
from driftkeep.neural.strategies.agem import AGEM
from driftkeep.neural.strategies.committee import Committee
from driftkeep.neural.strategies.derpp import DERpp
from driftkeep.neural.strategies.erace import ERACE
from driftkeep.neural.strategies.ewc import EWC
from driftkeep.neural.strategies.finetune import Finetune
from driftkeep.neural.strategies.icarl import ICaRL
from driftkeep.neural.strategies.lwf import LwF
from driftkeep.neural.strategies.masks import Masks
from driftkeep.neural.strategies.progressive import Progressive
from driftkeep.neural.strategies.replay import Replay
from driftkeep.neural.strategy import Strategy

_REHEARSING = (Replay, DERpp, ERACE, ICaRL, AGEM)
_ISOLATING = (Adapters, Masks, Progressive)

STRATEGIES: dict[str, type[Strategy]] = {
    kind.__name__.lower(): kind
    for kind in (Finetune, *_REHEARSING, EWC, LwF, *_ISOLATING, Committee)
}
