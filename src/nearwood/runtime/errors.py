"""The one error that means "the input is at fault", and the checks that raise it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral


class InputError(ValueError):
    """A mistake in the user's data or settings. The message names the place and the remedy."""


class RowError(InputError):
    """A mistake in one row. Code that passed on a slice of a table adds the slice's start to `row`."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row = int(row)

    def __str__(self) -> str:
        return f"row {self.row}{self.args[1]}"


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Put the file's name, if there is one, in front of a message about its contents."""
    try:
        yield
    except InputError as error:
        if not file or str(error).startswith(f"{file}: "):
            raise
        raise InputError(f"{file}: {error}") from None


def require_choice(name: str, value: object, choices: Sequence[str | None]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def require_whole_number(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")


def listed(values: Iterable[object], most: int = 8) -> str:
    """Quoted values for a message, cut short when there are many."""
    shown = [repr(value) for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def figure(value: float, digits: int = 4) -> str:
    """With so many significant digits, or with every whole one: 0.1235, 12.35 and 123,457."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:,.{digits}g}"


def counted(count: int, noun: str, plural: str = "") -> str:
    """As in "1 row" and "1,200 rows"."""
    irregular = {"leaf": "leaves", "class": "classes"}
    return f"{count:,} {noun if count == 1 else plural or irregular.get(noun, noun + 's')}"
