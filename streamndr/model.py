"""The logistic mapping from measures to the proportion of words correct (Eq. 25 and 26), and its file."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

from streamndr import catalogue
from streamndr.saving import FilePath, replacing

FORMAT = "streamndr-model"
VERSIONS = (1, 2)
WINDOW_OPTIONS = ("k_frames", "l_frames", "snr_u_db")
_LARGEST_FILE = 1 << 16


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _spelling(name: object) -> str:
    text = str(name).strip()
    return text.lower() if text.lower() in catalogue.MEASURES else text


@dataclass(frozen=True)
class Model:
    """Words correct = 1 / (1 + exp(b0 + b1 x1 + b2 x2 + ...)), where each x is a measure, ours or the user's."""

    measures: tuple[str, ...]
    coefficients: tuple[float, ...]
    """b0, then one for each measure."""
    k_frames: int | None = None
    """K, L and SNR_U as the measures were scored for the fit, or None where any will do."""
    l_frames: int | None = None
    snr_u_db: float | None = None
    r: float | None = None
    """Pearson's correlation of the listeners' scores with predictions that left their treatment out."""
    sigma_e: float | None = None
    """The standard deviation of the error of those predictions."""
    treatments: int | None = None
    """How many treatments it was fitted to."""
    finds_gain: bool = False
    """Volume settings were undone for the fit, so they are undone for its predictions too."""

    def __post_init__(self) -> None:
        given = self.measures.split(",") if isinstance(self.measures, str) else self.measures
        measures = tuple(dict.fromkeys(map(_spelling, given)))
        if not measures or not isinstance(self.finds_gain, bool):
            raise ValueError("A model needs at least one measure, and its finds_gain must be true or false.")
        coefficients = tuple(self.coefficients)
        if len(coefficients) != len(measures) + 1 or not all(map(_is_number, coefficients)):
            raise ValueError(
                f"A model on {', '.join(measures)} needs {len(measures) + 1} finite coefficients, b0 first."
            )
        for name in (*WINDOW_OPTIONS, "r", "sigma_e", "treatments"):
            if (value := getattr(self, name)) is not None and not _is_number(value):
                raise ValueError(f"A model's {name} must be a number, not {value!r}.")
        # Tuples, whatever was passed, keep a model hashable.
        object.__setattr__(self, "measures", measures)
        object.__setattr__(self, "coefficients", tuple(map(float, coefficients)))

    def predict(self, scores: Mapping[str, float]) -> float:
        """Return the proportion of words correct for Scores or a reading. It is NaN if a measure is."""
        exponent = self.coefficients[0]
        for name, weight in zip(self.measures, self.coefficients[1:], strict=True):
            try:
                exponent += weight * float(scores[name])
            except KeyError:
                raise ValueError(f"The model needs {name}, which these scores lack.") from None
        # As the kernel works it out, to the last bit. Past 709, math.exp would raise an OverflowError.
        return 0.0 if exponent > 709 else 1 / (1 + math.exp(exponent))

    def for_scoring(self, *, streaming: bool) -> "Model":
        """Return the model as `score` or a monitor runs it, or refuse one that needs what they do not measure."""
        if own := self._own_measures():
            raise ValueError(f"The model uses {own[0]}, which streamndr does not measure. Pass it to Model.predict.")
        return self.for_streaming() if streaming else self

    def for_streaming(self) -> "Model":
        """Refuse a model that needs whole signals. A built-in one takes STOI's running form."""
        if self in BUILT_IN.values():
            return replace(self, measures=("stoi_live",))
        for measure in filter(None, map(catalogue.MEASURES.get, self.measures)):
            if not measure.streaming:
                fix = f"on {measure.live} instead" if measure.live else "without it"
                raise ValueError(f"The model uses {measure.name}, which has no running value. Fit a model {fix}.")
        return self

    def save(self, path: FilePath) -> None:
        """Write the model as JSON, for `load_model`."""
        content = {"format": FORMAT, "version": 2, **asdict(self)}
        # A reader of version 1 ignores new fields, and would predict wrongly. So it gets only what it can use.
        if not self.finds_gain and not self._own_measures():
            content["version"] = 1
            del content["finds_gain"]
        with replacing(path) as draft:
            draft.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")

    def _own_measures(self) -> list[str]:
        return [name for name in self.measures if name not in catalogue.MEASURES]


BUILT_IN = {
    # Taal, Hendriks, Heusdens and Jensen (2011), for the IEEE English and Dantale Danish sentences.
    "stoi-ieee": Model(("stoi",), (9.6921, -17.4906)),
    "stoi-dantale": Model(("stoi",), (7.0792, -14.5435)),
}


def load_model(path_or_name: FilePath | Model) -> Model:
    """Return a built-in model by its name, or read one that `Model.save` wrote."""
    if isinstance(path_or_name, Model):
        return path_or_name
    if isinstance(path_or_name, str) and path_or_name in BUILT_IN:
        return BUILT_IN[path_or_name]
    path = Path(path_or_name)
    try:
        with path.open("rb") as file:
            return _decode(file.read(_LARGEST_FILE))
    except FileNotFoundError:
        raise FileNotFoundError(
            f"There is no model {path}. Name a file from `streamndr fit --save`, or {' or '.join(BUILT_IN)}."
        ) from None
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"Cannot use the model {path}. {error}") from None


def _decode(data: bytes) -> Model:
    try:
        content = json.loads(data)
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError("It is not a model file, as `streamndr fit --save` writes.")
    if (version := content.get("version")) not in VERSIONS:
        raise ValueError(f"It is version {version}, and this release reads up to {VERSIONS[-1]}. Upgrade streamndr.")
    for name in ("measures", "coefficients"):
        if not isinstance(content.get(name), list):
            raise ValueError(f"It has no list of {name}.")
    if version == 1:
        content["finds_gain"] = False
        for name in content["measures"]:
            if _spelling(name) not in catalogue.MEASURES:
                raise ValueError(f"Unknown measure {name!r}.")
    return Model(**{field.name: content[field.name] for field in fields(Model) if field.name in content})
