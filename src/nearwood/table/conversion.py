"""A source's cells as the table that a schema calls for."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearwood.runtime.errors import InputError, listed
from nearwood.runtime.threads import run_all
from nearwood.table.amounts import LARGEST_AMOUNT, Amounts
from nearwood.table.categories import MISSING, UNSEEN, Level, chosen_spellings, in_class_order, recoded
from nearwood.table.labels import Labels, classes_of
from nearwood.table.options import DEFAULTS, ReadOptions
from nearwood.table.profiles import ROWS_WORTH_THREADS, Evidence, common_notations, evidence_of
from nearwood.table.schema import Column, Schema, require_distinct
from nearwood.table.source import HEADERLESS, Cells, Source, columns_among, matched_names, named_column, similar_names
from nearwood.table.table import CELLS_WORTH_FLOAT32, Table, are_finite
from nearwood.table.target import Target


class Converted(NamedTuple):
    table: Table
    notations: dict[str, str]  # of the columns that showed one
    remarks: tuple[str, ...] = ()


def training_table(source: Source, schema: Schema, threads: int = 1) -> Table:
    """Convert the source that `schema` was inferred from. Its notations are known, and unreadable cells are gaps."""
    if source.matrix is not None and schema.is_plain and source.names == schema.names:
        return matrix_table(source, schema, threads)
    notations = {column.name: column.notation for column in schema.numeric}
    return _table(source, schema, source_names(source, schema), notations, schema.reading.missing, threads)


def query_table(
    source: Source,
    schema: Schema,
    options: ReadOptions = DEFAULTS,
    earlier: Mapping[str, str] | None = None,
    model_name: str = "the model",
) -> Converted:
    """Convert new rows, which may have their own notations. `earlier` holds the notations of previous batches."""
    names = source_names(source, schema, options.header == 0, model_name)
    missing = (*schema.reading.missing, *options.missing)
    if source.matrix is not None and schema.is_plain and tuple(names.values()) == source.names:
        return Converted(matrix_table(source, schema), {})
    # Stored quantities have no notation. They need a closer look only if one is infinite or may be a percentage.
    written = [
        c for c in schema.numeric if c.unit == "%" or not _are_finite_quantities(source.cells(names[c.name]), c.kind)
    ]
    if not (written or source.marks):
        return Converted(_table(source, schema, names, {}, missing), dict(earlier or {}))
    found = {column.name: evidence_of(source, names[column.name], column.kind, missing) for column in written}
    shown = {c.name: Evidence("number").showing(source.marks.get(names[c.name], "")) for c in schema.numeric} | found
    usual = common_notations(shown.values())
    changed = common_notations(shown[c.name] for c in schema.numeric if shown[c.name].shown != c.notation)
    lenient = columns_among(options.numeric, schema.names)
    notations, remarks = dict(earlier or {}) | {name: each.shown for name, each in shown.items() if each.shown}, []
    for column in written:
        evidence, kind = found[column.name], column.kind
        if evidence.strays and not (column.lenient or column.name in lenient):
            remedy = f", or give --numeric {column.name!r} to read such cells as gaps" if source.file else ""
            raise InputError(f"{evidence.stray} is not a {kind}, as it was in training; correct it{remedy}")
        if evidence.strays:
            remarks.append(f"{evidence.stray} and any others like it are read as gaps".removeprefix(f"{source.file}: "))
        likely = changed.get(kind) or notations.get(column.name) or column.notation or usual.get(kind)
        trained = schema.reading.notation(kind) if any(evidence.votes) or not likely else None
        if notation := evidence.notation(options.notation(kind) or trained, likely, bool(source.file)):
            notations[column.name] = notation
        _require_unit(source, names[column.name], column, evidence, missing)
    return Converted(_table(source, schema, names, notations, missing), notations, tuple(remarks))


def matrix_table(source: Source, schema: Schema, threads: int = 1) -> Table:
    """A source that is one array of numbers, without copying it."""
    assert source.matrix is not None
    stays_narrow = source.matrix.dtype == np.float32 and source.matrix.size >= CELLS_WORTH_FLOAT32
    numbers = source.matrix if stays_narrow else source.matrix.astype(np.float64, copy=False)
    if not are_finite(numbers, threads):
        if (infinite := np.isinf(numbers)).any():
            evidence_of(source, source.names[np.argwhere(infinite)[0, 1]], "number", ()).notation(None, None, False)
        numbers = numbers.astype(np.float64, copy=False)
    return Table(schema, numbers, np.empty((len(numbers), 0), np.int32))


def _are_finite_quantities(cells: Cells, kind: str) -> bool:
    return cells.stored == kind and not any(np.count_nonzero(np.isinf(piece)) for piece in cells.pieces)


def _require_unit(source: Source, name: str, column: Column, evidence: Evidence, missing: tuple[str, ...]) -> None:
    """Refuse a unit other than training's. It may be left off, unless that is ambiguous: 45 could be 45% or 4500%."""
    unit, trained = "".join(evidence.units), column.unit
    if unit == trained or not evidence.readable:
        return
    sizes = np.nan_to_num(np.abs(source.cells(name).quantities(evidence.kind, "", missing)))
    are_fractions = 0 < column.largest <= 1 and 100 * sizes.max() > column.largest  # as a workbook stores percentages
    is_too_large = sizes.max() > max(1, 2 * column.largest)
    if (unit and trained) or (unit == "%" and not are_fractions) or (trained == "%" and is_too_large):
        was = f"in {trained}" if trained else "a bare number"
        raise InputError(f"{source.describe(int(sizes.argmax()), name)} was {was} in training; write both alike")


def _table(
    source: Source,
    schema: Schema,
    names: Mapping[str, str],
    notations: Mapping[str, str],
    missing: tuple[str, ...],
    threads: int = 1,
) -> Table:
    def fill(column: Column) -> None:
        cells, out = source.cells(names[column.name]), table.column(column.name)
        if cells.stored == "nested":
            raise InputError(f"column {column.name!r} holds lists, records or bytes, not one value in each cell")
        if not column.is_categorical:
            cells.copy_quantities(column.kind, notations.get(column.name, ""), missing, out)
        elif column.levels:
            out[:] = cells.codes(column, missing)
        else:  # training saw only gaps: a number adds nothing, as in any constant column
            distinct, codes = cells.factorized
            out[:] = recoded(codes, np.array([UNSEEN if isinstance(value, str) else MISSING for value in distinct]))

    table = Table.empty(schema, len(source))
    run_all(fill, schema.columns, threads if len(source) >= ROWS_WORTH_THREADS else 1)
    return table


def source_names(
    source: Source, schema: Schema, by_position: bool = False, model_name: str = "the model"
) -> dict[str, str]:
    """The source's name for each of the schema's columns. Positions decide only where one side has no names."""
    if source.names == schema.names and source.named == schema.named:
        return dict(zip(schema.names, source.names, strict=True))
    inputs, found = schema.input_names, source.names
    if not source.file and not (source.named and schema.named):
        if len(found) != len(inputs):
            raise InputError(
                f"X has {len(found)} features, but {model_name} is expecting {len(inputs)} features as input"
            )
        # pandas numbers the columns that have no names, and those numbers can be shuffled like names.
        numbers = tuple(map(str, range(len(found))))
        if source.named and set(found) == set(numbers):
            found = numbers
        elif source.has_header and set(inputs) == set(numbers):
            found = tuple(found[int(name)] for name in inputs)
        return {name: own for name, own in zip(inputs, found, strict=True) if name in schema.by_name}
    names = matched_names(schema.names, found)
    is_nameless = not schema.named or all(re.fullmatch(rf"{HEADERLESS}\d+", name) for name in schema.names)
    if len(names) < len(schema.names) and len(found) == len(inputs) and (is_nameless or by_position):
        return {name: own for name, own in zip(inputs, found, strict=True) if name in schema.by_name}
    if absent := [name for name in schema.names if name not in names]:
        advice = f"found {listed(found)}"
        if source.file and source.has_header:
            advice = _remedy_for_absent(absent, [name for name in found if name not in names.values()], advice)
        elif source.file:
            advice = f"it has no header; add one, or give --header 0 if it has just those {len(inputs)} in order"
        raise InputError(f"columns used in training are missing: {listed(absent)}; {advice}")
    used = set(names.values())
    require_distinct(name for name in found if name in used)
    for name in used:
        if (twin := f"{name} (2)") in source.positions and twin not in used and not _are_equal(source, name, twin):
            raise InputError(f"more than one column is named {name!r}; rename the one that is not meant")
    return {name: names[name] for name in schema.names}


def _remedy_for_absent(absent: list[str], unused: list[str], found: str) -> str:
    pairs = []
    for name in absent[:8]:
        if likely := similar_names(name, unused) or (unused if len(unused) == len(absent) == 1 else []):
            pairs.append((likely[0], name))
            unused = [other for other in unused if other != likely[0]]
    if not pairs:
        return f"{found}; add them, give --rename OLD=NEW, or train with --ignore {','.join(absent[:8])!r}"
    options = " ".join(f"--rename {f'{old}={new}'!r}" for old, new in pairs)
    return f"if {listed(old for old, _ in pairs)} {'is' if len(pairs) == 1 else 'are'} meant, give {options}"


def _are_equal(source: Source, *names: str) -> bool:
    first, second = (
        np.array([*values, None], object)[codes] for values, codes in (source.cells(n).factorized for n in names)
    )
    return bool((first == second).all())


def target_of(source: Source, name: str, trained: Target, options: ReadOptions) -> Target:
    """A column in the terms of a model's target, with its unlabelled rows."""
    if not isinstance(trained, Amounts):
        return labels_of(source, name, classes_of(trained), options.missing)
    return Amounts.of(_numbers_of(source, name, trained.column, options), trained.column, name)


def weights_of(source: Source, column: Column, is_labelled: np.ndarray, options: ReadOptions) -> np.ndarray:
    name = named_column(column.name, source.names, "--weight")
    weights = np.where(is_labelled, _numbers_of(source, name, column, options), 0)
    if not (is_weight := weights >= 0).all():
        raise InputError(
            f"{source.describe(int(is_weight.argmin()), name)} is no weight; give each row a number from 0"
        )
    return weights


def _numbers_of(source: Source, name: str, column: Column, options: ReadOptions) -> np.ndarray:
    values = query_table(source, Schema((replace(column, name=name),)), options).table.numbers[:, 0]
    if (is_vast := np.abs(values) > LARGEST_AMOUNT).any():
        raise InputError(f"{source.describe(int(is_vast.argmax()), name)} is beyond {LARGEST_AMOUNT:g}; scale it down")
    return values


def labels_of(source: Source, name: str, classes: np.ndarray, missing: tuple[str, ...]) -> Labels:
    """An unlabelled row is MISSING. Labels that are not among `classes` become further classes."""
    cells, known = source.cells(name), classes.tolist()
    distinct, column = cells.factorized[0], Column(name, "category", tuple(known))
    if len(new := np.flatnonzero((column.index.codes(distinct, missing) == UNSEEN) & (cells.counts > 0))):
        spellings, _ = chosen_spellings({distinct[at]: int(cells.counts[at]) for at in new.tolist()})
        classes = np.array([*known, *in_class_order(spellings)], object)
        column = Column(name, "category", tuple(classes.tolist()))
    return Labels(cells.codes(column, missing), classes, name=name)


def written_value(source: Source, schema: Schema, row: int, name: str) -> Level | None:
    """One cell of a model's column, as the source has it."""
    return source.cells(source_names(source, schema, True)[name]).value(row)
