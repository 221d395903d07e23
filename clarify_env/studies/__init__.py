"""The paper's analyses. Each takes a `Study` and gives a `Report`."""

from clarify_env.studies.ambiguity_levels import ambiguity
from clarify_env.studies.entropy_paths import conditioning, trajectories
from clarify_env.studies.leaks import leakage
from clarify_env.studies.masked_sets import mask
from clarify_env.studies.peak_words import enrichment
from clarify_env.studies.stage_usage import stages
from clarify_env.studies.study import Study

__all__ = ["Study", "ambiguity", "conditioning", "enrichment", "leakage", "mask", "stages", "trajectories"]
