"""Every setting that decides a verdict. `python -m benchmarks.ablation` shows what each is worth.

Evidence is counted in windows that overlap by half: 8 of them are about 10 s. *Distance* is
`Moments.distance`, and *misfit* is `Mount.misfit`.
"""

# Meanings
SAME_MOTION = 0.4
"""The distance within which windows join a segment, and a label can take over from another."""
RESEMBLES = 0.7
"""The distance within which a motion is taken for another."""
ENOUGH_TO_NAME = 4
"""The evidence on which a new class is reported, or an earlier meaning recalled."""
RETURNING = 0.3
"""The distance within which a label overrules another, if it comes back or is a subject's own."""
INDISTINCT = 0.12
"""The distance within which two recordings of a new label overrule an old one."""
HANDICAP = 0.7
"""An overruled prototype yields this share of its squared gap to the next label's. Below 1, it
still wins on its own windows."""

# Sensors
GLIMPSE = 8
"""The evidence that is looked at together."""
FAMILIAR = 0.4
"""The mean squared gap in turn-proof features within which a glimpse could be a taught motion."""
STRANGER = 2.5
"""Other people's motions fit this many times worse than one's own."""
MISFIT_FLOOR = 0.2
"""Keeps one perfect fit from deciding."""
SUSPECT = 1.2
"""The misfit above which a glimpse is suspect."""
SUSPICION = 1.0
"""The summed log misfit above that, at which the test is run. It is kept below four times this."""
PENALTY = 1.2
"""The log likelihood ratio that a turn must gain. Each kind of motion gives at most 1, or 2 if
it is one's own and has no label."""
EACH_FREEDOM = 0.11
"""What a mirror, a swapped axis, a gain or an offset must gain besides, in mean log misfit."""
CLEARLY = 0.15
"""The classifier's misfit must fall by this share, over one plus the log ratio past the penalty."""
ENOUGH_PEOPLE = 6
"""With fewer who taught, a stranger may be further from them all and still be familiar."""
UNFAMILIAR_MOTIONS = 4
"""How many different motions in a row must fit nothing before labels are asked for."""
UNFAMILIAR_CONFIDENCE = 0.5
"""The share of their confidence that answers then keep."""

# Novelty
NOVEL_FOR_ONE, NOVEL_BY_PEOPLE = 1.9, 5.0
"""A window is novel past a distance of `1 + NOVEL_BY_PEOPLE / people`, or of `NOVEL_FOR_ONE`."""
