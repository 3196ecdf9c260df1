from .cohort import cohort_table as cohort_table
from .duplicates import find_duplicates as find_duplicates
from .findings import Finding as Finding
from .result import Result as Result
from .statistics import delong as delong
from .study import evaluate as evaluate
