"""The one way in for data.

_sample        Sample: values with what their file said about them
_loss_sample   LossSample: checked values, range, direction, names and prior, from any input
_class_sample  the same for hypothesis classes with their labels
_columns       the same for one column, or a pair
_scored        the same for a scorer's values with labels or losses
_batches       the same for a batch of a race
_clusters      examples that come in clusters
_strata        examples that come in fixed strata
_metrics       `metric`; in _metric_checks what it refuses, in _metric_data what its Sample carries
_losses        a loss matrix in this process, packed if it is 0/1
_remote        a loss matrix on a Dask cluster
_profiles      posteriors, as their mean losses on each example
_pairs         the variance terms between two sets of hypotheses or posteriors
"""

from pacbound._inference.data._batches import Batch, Entrants
from pacbound._inference.data._class_sample import Classes, ClassSample, read_classes, read_input
from pacbound._inference.data._clusters import EQUAL_CLUSTERS, totals_by_code
from pacbound._inference.data._columns import Column, read_pair
from pacbound._inference.data._loss_sample import LossSample, read_distribution, read_log_prior
from pacbound._inference.data._losses import BinaryLosses, LocalLosses, Losses, RealLosses
from pacbound._inference.data._metric_data import TITLES as METRICS
from pacbound._inference.data._metric_data import Metric
from pacbound._inference.data._metrics import metric
from pacbound._inference.data._pairs import MomentPairs
from pacbound._inference.data._profiles import Evidence, Profiles
from pacbound._inference.data._sample import NO_DIRECTION, Sample
from pacbound._inference.data._scored import Scored
from pacbound._inference.data._strata import AVERAGES, Strata, StrataOptions

__all__ = [
    "AVERAGES",
    "EQUAL_CLUSTERS",
    "METRICS",
    "NO_DIRECTION",
    "Batch",
    "BinaryLosses",
    "ClassSample",
    "Classes",
    "Column",
    "Entrants",
    "Evidence",
    "LocalLosses",
    "LossSample",
    "Losses",
    "Metric",
    "MomentPairs",
    "Profiles",
    "RealLosses",
    "Sample",
    "Scored",
    "Strata",
    "StrataOptions",
    "metric",
    "read_classes",
    "read_distribution",
    "read_input",
    "read_log_prior",
    "read_pair",
    "totals_by_code",
]
