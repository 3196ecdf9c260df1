from .audit.duplicates import find_duplicates as find_duplicates
from .audit.findings import Finding as Finding
from .metrics.delong import delong as delong
from .result import Attributions as Attributions
from .result import Result as Result
from .result import cohort_table as cohort_table
from .study import evaluate as evaluate
