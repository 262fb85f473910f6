"""Cells as the table that a schema calls for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nearwood.data.files.cells import HEADERLESS, Cells, matched_names, named_columns
from nearwood.data.files.notation import Evidence, evidence_of, file_notations, notation_and_unit, settled
from nearwood.data.files.options import ReadOptions
from nearwood.data.files.values.categories import chosen_spellings, in_natural_order, level_codes
from nearwood.data.labels import Labels
from nearwood.data.schema import MISSING, UNSEEN, Column, Schema
from nearwood.data.table import Table
from nearwood.runtime.errors import InputError, listed


@dataclass(frozen=True, eq=False)
class Converted:
    table: Table
    notations: dict[str, str]  # of the columns that showed one
    remarks: tuple[str, ...]


def planned_table(cells: Cells, schema: Schema) -> Table:
    """Training cells, whose notations are settled and whose strays have been accepted as gaps."""
    names = file_names(cells, schema)
    return _table(cells, schema, names, {c.name: notation_and_unit(c.notation)[0] for c in schema.numeric})


def query_table(cells: Cells, schema: Schema, options: ReadOptions, earlier: Mapping[str, str]) -> Converted:
    """Cells of another file, which may have its own notation. `earlier` is what its previous batches showed."""
    names = file_names(cells, schema, options.header == 0)
    lenient = _lenient_columns(schema, options)
    found = {column.name: evidence_of(cells, names[column.name], column.kind) for column in schema.numeric}
    in_file = file_notations(found.values())
    notations, remarks = {}, []
    for column in schema.numeric:
        evidence = found[column.name]
        if evidence.strays and column.name not in lenient:
            raise InputError(
                f"{evidence.stray} is not a {column.kind}, as it was in training; correct it, or give "
                f"--numeric {column.name!r} to read such cells as gaps"
            )
        if evidence.strays:
            remarks.append(f"{evidence.stray} and any others like it are read as gaps")
        trained, unit = notation_and_unit(column.notation)
        notations[column.name] = settled(evidence, in_file, options, earlier.get(column.name, trained))
        _require_unit(cells, names[column.name], evidence, unit)
    shown = {name: notation for name, notation in notations.items() if notation}
    return Converted(_table(cells, schema, names, notations), shown, tuple(remarks))


def _lenient_columns(schema: Schema, options: ReadOptions) -> set[str]:
    """--numeric may also name columns that only the training file has."""
    names = [part for name in options.numeric for part in (name, *name.split(","))]
    return named_columns(matched_names(names, schema.names), schema.names, "--numeric")


def _require_unit(cells: Cells, name: str, evidence: Evidence, trained: str) -> None:
    """A unit may be left off, but 45 could be 45% or 4500%."""
    unit = "".join(evidence.units)
    if unit == trained or not evidence.readable:
        return
    values = np.nan_to_num(np.abs(cells.column(name).read(evidence.kind)[0].values()))
    if (unit and trained) or unit == "%" or (trained == "%" and values.max() > 1):
        was = f"in {trained}" if trained else "a bare number"
        raise InputError(f"{cells.describe(int(values.argmax()), name)} was {was} in training; write both alike")


def _table(cells: Cells, schema: Schema, names: Mapping[str, str], notations: Mapping[str, str]) -> Table:
    def values(column: Column) -> np.ndarray:
        if column.is_categorical:
            return _codes(cells, names[column.name], column)
        return cells.column(names[column.name]).read(column.kind)[0].values(notations[column.name])

    return Table.from_columns(schema, [values(column) for column in schema.columns])


def _codes(cells: Cells, name: str, column: Column) -> np.ndarray:
    found = cells.column(name)
    return found.spread(level_codes(found.distinct.to_list(), column.levels, cells.missing), MISSING)


def file_names(cells: Cells, schema: Schema, by_position: bool = False) -> dict[str, str]:
    """The file's name for each of the schema's columns. Positions decide only where one side has no names."""
    names = matched_names(schema.names, cells.names)
    is_nameless = not schema.named or all(re.fullmatch(rf"{HEADERLESS}\d+", name) for name in schema.names)
    if len(cells.names) == len(schema.names) > len(names) and (is_nameless or by_position):
        return dict(zip(schema.names, cells.names, strict=True))
    if absent := [name for name in schema.names if name not in names]:
        found = f"found {listed(cells.names)}; add them, or train with --ignore {','.join(absent[:8])!r}"
        if not cells.has_header:
            found = f"it has no header; add one, or give --header 0 if it has just those {len(schema.names)} in order"
        raise InputError(f"columns used in training are missing: {listed(absent)}; {found}")
    spare = set(cells.names) - set(names.values())
    for name in names.values():
        twin = f"{name} (2)"
        if twin in spare and not cells.frame[twin].equals(cells.frame[name]):
            raise InputError(f"more than one column is named {name!r}; rename the one that is not meant")
    return names


def label_codes(cells: Cells, name: str, classes: np.ndarray) -> Labels:
    """An unlabelled row is MISSING. Labels that are not among `classes` become further classes."""
    known = classes.tolist()
    codes = _codes(cells, name, Column(name, "category", tuple(known)))
    if (codes == UNSEEN).any():
        found = cells.column(name)
        spellings = found.distinct.to_list()
        is_new = level_codes(spellings, known, cells.missing) == UNSEEN
        new, _ = chosen_spellings({text: int(found.counts[at]) for at, text in enumerate(spellings) if is_new[at]})
        classes = np.array([*known, *in_natural_order(new)], object)
        codes = _codes(cells, name, Column(name, "category", tuple(classes.tolist())))
    return Labels(classes, codes, name=name)
