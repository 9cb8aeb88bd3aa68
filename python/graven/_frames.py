"""Hands paths, data frames and arrays to the engine. Numbers and dates cross as they are, never as text."""

from __future__ import annotations

import numbers
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy

from graven import _native
from graven.exceptions import InvalidInputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

Table = _native.Frame | str
_Column = tuple[str, str, bytes, bytes | None, list[str] | None]
_LABELS = "target"


def table(data: object, names: Sequence[str] | None = None) -> Table:
    """`names` are for columns that have none."""
    return os.fsdecode(data) if isinstance(data, str | os.PathLike) else _native.Frame(*_parts(data, names))


def labelled(data: object, target: object, called: str | None = None) -> tuple[Table, str | None]:
    """The table and its target column. A target that is an array of labels becomes a column, `called` so."""
    if target is None or isinstance(target, str | numbers.Integral):
        name = target if isinstance(target, str | None) else f"x{target}"
        return table(data), name
    if isinstance(data, str | os.PathLike):
        raise InvalidInputError("a file's target is one of its columns", "give the column's name")
    (stream, columns), name = _parts(data, None), called or getattr(target, "name", None)
    taken = {column[0] for column in columns} | set(_names(data) or ())
    if isinstance(name, str) and name in taken:
        raise InvalidInputError(f"the labels are also column {name!r} of the frame", f"pass target={name!r}")
    if not (isinstance(name, str) and name):
        name = _LABELS
        while name in taken:
            name += "_"
    return _native.Frame(stream, [*columns, _column(name, target)]), name


def is_numbered(data: object) -> bool:
    """Whether the columns have places and no names."""
    if _is_pandas(data, "DataFrame"):
        return _names(data) is None
    return not (isinstance(data, str | os.PathLike | Mapping) or hasattr(data, "__arrow_c_stream__") or _names(data))


def listed(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _is_pandas(value: object, *kinds: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and any(isinstance(value, getattr(pandas, kind)) for kind in kinds)


def _names(data: Any) -> list[str] | None:
    """Those of a pandas, polars or pyarrow frame, or of a structured array, unless they only count the columns."""
    fields = getattr(data.dtype, "names", None) if isinstance(data, numpy.ndarray) else None
    names = list(fields or getattr(data, "column_names" if hasattr(type(data), "column_names") else "columns", ()))
    if all(isinstance(name, int) and name == place for place, name in enumerate(names)):
        return None
    return [str(name) for name in names]


def _parts(data: Any, names: Sequence[str] | None) -> tuple[object, list[_Column]]:
    # pandas needs pyarrow for a stream, so it goes column by column.
    if _is_pandas(data, "DataFrame"):
        own, columns = _names(data), [column for _, column in data.items()]
    elif hasattr(data, "__arrow_c_stream__") and not _is_pandas(data, "Series"):
        polars = sys.modules.get("polars")
        # polars gives a column of None alone a buffer, which Arrow's reader refuses.
        if polars is not None and isinstance(data, polars.DataFrame) and polars.Null in data.dtypes:
            data = data.cast({polars.Null: polars.Float64})
        return data.__arrow_c_stream__(), []
    elif isinstance(data, Mapping):
        own, columns = [str(name) for name in data], list(data.values())
    elif own := _names(data):
        columns = [data[name] for name in own]
    else:
        array = _array(data)
        if array.ndim != 2:
            raise InvalidInputError(
                f"a table has rows and columns, but this {type(data).__name__} has {array.ndim} dimensions",
                "give a path, a data frame or a dense array of two dimensions; one row is [[1, 2, 3]]",
            )
        columns = list(array.T)
    named = own or names or [f"x{place}" for place in range(len(columns))]
    if len(named) != len(columns):
        raise InvalidInputError(
            f"the array has {len(columns)} columns, but the model's table had {len(named)} besides its target",
            "give the same columns in the same order, or a frame that names them",
        )
    return None, [_column(name, column) for name, column in zip(named, columns, strict=True)]


def _array(values: Any) -> NDArray[Any]:
    # Left to itself, numpy would turn the numbers of a mixed list into strings.
    return numpy.array(values, dtype=object) if isinstance(values, list | tuple) else numpy.asanyarray(values)


def _column(name: str, values: Any) -> _Column:
    if _is_pandas(values, "Series", "Index", "Categorical"):
        if isinstance(values.dtype, numpy.dtype) and values.dtype.kind != "O":
            return _plain(name, values.to_numpy(), None)
        if values.dtype.kind == "M" and getattr(values.dtype, "tz", None):
            return _plain(name, values.to_numpy(f"datetime64[{values.dtype.unit}]"), None)
        try:
            codes, levels = sys.modules["pandas"].factorize(values)
        except (TypeError, NotImplementedError):
            raise _nested(name) from None
        return _coded(name, codes, numpy.asarray(levels))
    array = _array(values)
    if array.ndim != 1:
        raise InvalidInputError(f"{name!r} has the shape {array.shape}", "give one value for each row")
    if array.dtype.kind not in "OUT":
        gaps = numpy.ma.getmaskarray(array) if isinstance(array, numpy.ma.MaskedArray) else None
        return _plain(name, numpy.asarray(array), gaps)
    places: dict[object, int] = {}
    try:
        found = [-1 if _is_gap(cell) else places.setdefault(cell, len(places)) for cell in array.tolist()]
    except TypeError:
        raise _nested(name) from None
    return _coded(name, numpy.array(found, dtype=numpy.int64), numpy.fromiter(places, dtype=object))


def _is_gap(cell: object) -> bool:
    return cell is None or (isinstance(cell, float) and cell != cell) or type(cell).__name__ in ("NAType", "NaTType")


def _coded(name: str, codes: NDArray[Any], levels: NDArray[Any]) -> _Column:
    """`codes` are places among the `levels`, or -1 for a gap."""
    gaps, codes = codes < 0, numpy.maximum(codes, 0)
    if len(levels) == 0:
        return _plain(name, numpy.zeros(len(codes)), gaps)
    if levels.dtype.kind == "O":
        kinds = set(map(type, levels))
        if any(issubclass(kind, tuple | frozenset | bytes) for kind in kinds):
            raise _nested(name)
        if all(issubclass(kind, numbers.Real | numpy.bool_) for kind in kinds):
            levels = numpy.array(levels.tolist())
    if levels.dtype.kind in "OUT":
        return name, "int64", codes.astype(numpy.int64).tobytes(), gaps.tobytes(), list(map(str, levels))
    return _plain(name, levels[codes], gaps)


def _plain(name: str, array: NDArray[Any], gaps: NDArray[Any] | None) -> _Column:
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind == "m":
        array = array / numpy.timedelta64(1, "s")
    elif kind == "M":
        array = array if array.dtype == "datetime64[ns]" else array.astype("datetime64[us]")
        gaps = numpy.isnat(array) if gaps is None else gaps | numpy.isnat(array)
    elif kind in "iuf":
        wide = {"i": "int64", "u": "uint64", "f": "float32" if size <= 4 else "float64"}
        array = array.astype(wide[kind], copy=False)
    return name, array.dtype.name, array.tobytes(), None if gaps is None else gaps.tobytes(), None


def _nested(name: str) -> InvalidInputError:
    return InvalidInputError(
        f"column {name!r} holds lists, bytes or other nested values, which a table cannot hold",
        "drop it, or turn it into columns of numbers, booleans, dates or strings",
    )
