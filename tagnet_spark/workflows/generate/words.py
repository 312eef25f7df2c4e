"""Readable names for tag codes.

A code is `variant * len(WORDS) + word`. Variant 0 is the bare word, the next few put a modifier
before it, and the rest put a number after it.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_THEMES = [
    "genome gene rna mirna chromatin promoter splicing snp microarray exon methylation allele",
    "protein folding docking enzyme ligand kinase membrane peptide binding receptor nmr crystal",
    "neuron cortex fmri memory attention vision synapse spikes eeg reward sleep plasticity",
    "learning kernel svm bayes boosting clustering sampling mcmc inference lasso hmm pca",
    "network graph community centrality motif epidemic percolation hubs flow cascade trust links",
    "tagging folksonomy ontology search ranking wiki blog metadata citation library query web",
    "quantum qubit photon laser spin lattice entropy graphene plasma optics soliton vortex",
    "galaxy quasar pulsar redshift lensing halo supernova planet dust cosmology survey stars",
    "ecology species forest climate soil carbon ocean rainfall habitat drought coral pollen",
    "cancer tumour vaccine malaria diabetes trial cohort obesity stroke virus asthma therapy",
    "market auction pricing games labour trade risk policy growth voting credit poverty",
    "compiler types haskell cache testing proof logic parsing threads storage security gpu",
    # Spam's words come last.
    "casino poker loans pills watches hotels dating insurance ringtones diet flights coupons",
]
_MODIFIERS = "applied basic early fast formal human large new open robust sparse teaching"

WORDS = [word for theme in _THEMES for word in theme.split()]
THEME_WORDS = len(_THEMES[0].split())
SPAM_THEME = len(_THEMES) - 1
# Tags that no user chose. Their codes count down from -1.
AUTOMATIC = ["no-tag", "bibtex-import", "file-import-08-06-12", "file-import-09-03-17"]


def tag_names(codes: NDArray[np.int64]) -> pa.Array:
    """Spell tag codes. Different codes get different names."""
    prefixes = pa.array(["", *(f"{modifier}-" for modifier in _MODIFIERS.split())])
    variant, word = np.divmod(np.maximum(codes, 0), len(WORDS))
    numbered = variant >= len(prefixes)
    chosen = pc.binary_join_element_wise(
        prefixes.take(np.where(numbered, 0, variant)),
        pa.array(WORDS).take(word),
        pc.if_else(numbered, pa.array(variant).cast(pa.string()), ""),
        "",
    )
    return pc.if_else(codes < 0, pa.array(AUTOMATIC).take(np.maximum(-1 - codes, 0)), chosen)
