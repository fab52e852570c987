"""The file of a saved model: a zip archive of a manifest, the model as JSON, and its arrays."""

import json
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from calibrant import __version__
from calibrant.core.errors import CalibrantError, CalibrantWarning, InputError, LimitError
from calibrant.core.files import PathLike, atomic_path
from calibrant.core.textfiles import check_size, reading
from calibrant.forecasts.adapters import Model
from calibrant.learners import Predictor, part_of
from calibrant.store.allowed import NotAllowedError
from calibrant.store.blocks import BlockReader, BlockWriter, unpacked_bytes
from calibrant.store.building import Builder
from calibrant.store.describing import Describer
from calibrant.store.outside import library_of
from calibrant.store.parts import NewerPartError, is_record, part_name

FORMAT = "calibrant-model"
FORMAT_VERSION = 2
MAX_BYTES = 4_000_000_000
MAX_JSON_BYTES = 100_000_000

_MANIFEST, _PREDICTOR, _MODEL = "manifest.json", "predictor.json", "model.json"
_ZIP_HEADER_BYTES = 30  # before the name of the first entry


def save_model(model: Model, path: PathLike, *, parts_only: bool = False) -> None:
    """Write a fitted model, with all that it needs to predict.

    Parameters
    ----------
    model : estimator
        Calibrant's, scikit-learn's, LightGBM's, XGBoost's or CatBoost's, or what `load_predictor` gave.
    path : path
        Written whole or not at all.
    parts_only : bool
        Store the scikit-learn models inside one of Calibrant's as stand-ins that can only predict. The file
        is then smaller, and holds nothing that a later scikit-learn could change. The commands do this.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.linear_model import LinearRegression
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_model(LinearRegression().fit([[0], [1]], [1, 3]), f"{folder}/line.calibrant")
    ...     load_model(f"{folder}/line.calibrant").predict([[2]]).round(6)
    array([5.])
    """
    blocks = BlockWriter()
    with _refusing_code():
        sections = _describe(model, blocks, parts_only)
    if blocks.n_bytes > MAX_BYTES or max(map(len, sections.values())) > MAX_JSON_BYTES:
        raise LimitError(
            f"This model is past the limits of a saved one ({MAX_BYTES / 1e9:g} GB of arrays, "
            f"{MAX_JSON_BYTES / 1e6:g} MB of structure). Use fewer or smaller trees, or fewer rows."
        )
    packed = blocks.pack()
    manifest = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "calibrant": __version__,
        "scikit-learn": version("scikit-learn"),
        "blocks": [about for about, _ in packed],
    }
    # Entries made by ZipInfo carry no time, so the same model gives the same bytes.
    with atomic_path(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, text in {_MANIFEST: json.dumps(manifest), **sections}.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
        for number, (_, data) in enumerate(packed):
            archive.writestr(zipfile.ZipInfo(f"blocks/{number}.zst"), memoryview(data))


def check_savable(model: Model) -> None:
    """Refuse a model, fitted or not, that `save_model` could not write, before any work is spent on it."""
    with _refusing_code():
        Describer(BlockWriter()).describe(model)


@contextmanager
def _refusing_code() -> Iterator[None]:
    try:
        yield
    except NotAllowedError as error:
        raise InputError(
            f"Cannot save this model: it holds {error}, and a saved model may hold no code of its own. "
            "Build it from Calibrant's and scikit-learn's estimators, LightGBM, XGBoost or CatBoost. Or put "
            "its predictions in the table, and save the repair of those columns."
        ) from None


def load_model(path: PathLike) -> Model:
    """Read a model written by `save_model` or `--save`, by any release. No code from the file is run.

    Parameters
    ----------
    path
        The saved model.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from calibrant import save_model
    >>> save_model(Ridge().fit([[0], [2]], [1, 3]), "line.calibrant")
    >>> load_model("line.calibrant").predict([[1]])
    array([2.])
    """
    return _load(path, [_PREDICTOR, _MODEL])


def load_predictor(path: PathLike) -> Predictor:
    """Read only what a saved model needs to predict. For a command's model this imports no scikit-learn."""
    return _root_part(_load(path, [_PREDICTOR]))


def _is_part(model: Model) -> bool:
    return is_record(type(model)) and part_name(type(model)) is not None


def _root_part(model: Model) -> Predictor:
    # A user's own estimator is kept as it is, so that it predicts the same to the last digit.
    return model if _is_part(model) else part_of(model, convert=False)


def _describe(model: Model, blocks: BlockWriter, parts_only: bool) -> dict[str, str]:
    describer = Describer(blocks)

    def section(name: str, value: object) -> str:
        blocks.section = name
        return json.dumps(describer.describe(value), separators=(",", ":"))

    if not _is_part(model):
        _check_fitted(model)
    predictor = section(_PREDICTOR, _root_part(model))
    if parts_only:
        from calibrant.learners.stand_in import stand_in_for

        describer.substitute = stand_in_for
    return {_PREDICTOR: predictor, _MODEL: section(_MODEL, model)}


def _load(path: PathLike, sections: list[str]) -> Any:
    """The last of the sections. Each may refer to what those before it hold."""
    with _opened(path) as archive:
        manifest = _read_manifest(archive, path)
        check_size(path, MAX_BYTES, sum(entry.file_size for entry in archive.infolist()))
        check_size(path, MAX_BYTES, sum(map(unpacked_bytes, manifest["blocks"])))
        numbered = enumerate(manifest["blocks"])
        blocks = BlockReader([(about, _read_entry(archive, f"blocks/{at}.zst")) for at, about in numbered])
        builder = Builder(blocks)
        if manifest["version"] == 1:
            from calibrant.store.version1.reading import Version1Builder

            builder, sections = Version1Builder(blocks), [_MODEL]
        *_, model = (builder.build(_read_json(archive, name, path)) for name in sections)
        if not (_is_part(model) or hasattr(model, "fit") or library_of(type(model))):
            raise ValueError("it holds no model")
    if builder.met_private_state and manifest.get("scikit-learn") != version("scikit-learn"):
        warnings.warn(
            f"{path} was saved with scikit-learn {manifest.get('scikit-learn')}, and this is "
            f"{version('scikit-learn')}. Fit the model again if its predictions matter to the last digit.",
            CalibrantWarning,
            stacklevel=3,
        )
    return model


@contextmanager
def _opened(path: PathLike) -> Iterator[zipfile.ZipFile]:
    """The archive. Whatever goes wrong while it is read becomes one clear message."""
    check_size(path, MAX_BYTES)
    with reading(path), Path(path).open("rb") as file:
        starts_as_ours = file.read(_ZIP_HEADER_BYTES + len(_MANIFEST)).endswith(_MANIFEST.encode())
    if not starts_as_ours and not _holds_manifest(path):
        raise _foreign(path)
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (CalibrantError, MemoryError):
        raise
    except NewerPartError as error:
        raise _newer(path, f"with the part {str(error)[:200]!r}") from None
    except NotAllowedError as error:
        raise InputError(
            f"Refused {path}: it names {str(error)[:200]!r}, which is not among the things that this version "
            "of Calibrant loads. Fit and save the model again."
        ) from None
    except Exception as error:  # bytes that are wrong can surface as any kind of error
        raise InputError(
            f"{path} is a damaged model file ({str(error)[:200]}). Copy it again, or fit and save it anew."
        ) from error


def _holds_manifest(path: PathLike) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return _MANIFEST in archive.namelist()
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        return False


def _foreign(path: PathLike) -> InputError:
    return InputError(
        f"{path} is not a Calibrant model. Make one with --save or calibrant.save_model; "
        "pickle and joblib files are never opened, because they can run code."
    )


def _newer(path: PathLike, how: str) -> InputError:
    return InputError(
        f"{path} was saved by a newer Calibrant, {how}, which this one cannot read. "
        "Upgrade Calibrant, or fit and save the model again."
    )


def _read_json(archive: zipfile.ZipFile, name: str, path: PathLike) -> Any:
    check_size(path, MAX_JSON_BYTES, archive.getinfo(name).file_size)
    return json.loads(_read_entry(archive, name))


def _read_entry(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is packed in an unknown way")
    with archive.open(entry) as stream:
        return stream.read(entry.file_size + 1)  # to the end, where the checksum is compared


def _read_manifest(archive: zipfile.ZipFile, path: PathLike) -> dict[str, Any]:
    manifest = _read_json(archive, _MANIFEST, path)
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise _foreign(path)
    if manifest["version"] > FORMAT_VERSION:
        raise _newer(path, f"in format {manifest['version']}")
    return manifest


def _check_fitted(model: Model) -> None:
    from calibrant.repair.own_rows import is_fitted  # late: loading needs no scikit-learn

    is_model = hasattr(model, "fit") or library_of(type(model))
    if isinstance(model, type) or not (is_model and is_fitted(model)):
        raise InputError(f"Only a fitted estimator can be saved; got {type(model).__name__}. Fit it first.")
