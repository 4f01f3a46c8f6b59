"""Which measure a field of the readings holds. An enhancer rig's further fields have a prefix, as `untreated_ndr`."""

from collections.abc import Iterable
from dataclasses import replace

from streamndr import catalogue
from streamndr.readings import bare

_KNOWN = {*catalogue.MEASURES, catalogue.PREDICTED.name}


def measures_among(fields: Iterable[str]) -> list[str]:
    return [field for field in fields if bare(field) in _KNOWN]


def is_beside(name: str) -> bool:
    """A rig adds measures for comparison: of the untreated signal, or against the true clean one."""
    return name != bare(name)


def measure_of(name: str) -> catalogue.Measure:
    """Return the catalogue's entry for a field, with any prefix in its name and its label."""
    measure = catalogue.describe(bare(name))
    return replace(measure, name=name, label=f"{measure.label} ({name.split('_')[0]})") if is_beside(name) else measure
