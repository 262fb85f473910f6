"""What each SQL engine needs said in its own way. SQLGlot writes the names, the literals and the casts."""

import re
from typing import Any, NamedTuple

from sqlglot import exp
from sqlglot.dialects.sqlite import SQLite

from nearwood.runtime.errors import InputError, require_choice

_UNWRITABLE = re.compile("[\x00\ud800-\udfff]")
# Standard SQL cannot raise an error, but every engine refuses this overflow, and MySQL quotes it.
_OVERFLOW = "ABS(-9223372036854775807 - 1 + 0 * LENGTH(COALESCE({text}, {message})))"
_NUMBER = "'^[-+]?[.]?[0-9][0-9.]*(e[-+]?[0-9]+)?$|^nan$'"
_ISO = "'^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}([ t][0-9:.]+)?$'"


class _StrictSQLite(SQLite):
    """SQLite takes a name in double quotes for a string if no column has it. In backticks it is an error."""

    class Tokenizer(SQLite.Tokenizer):
        IDENTIFIERS = ["`"]  # noqa: RUF012


class Dialect(NamedTuple):
    """In the patterns, {0} is a column, {text} its text, trimmed and in lower case, and {moment} an ISO literal."""

    writer: Any  # SQLGlot's
    has_nan: bool = True
    # A date and a literal to compare it with. {seconds} and {ticks} count from 1970 in seconds and microseconds.
    date: tuple[str, str] = ("REPLACE(CAST({0} AS VARCHAR), 'T', ' ')", "{moment}")
    duration: tuple[str, str] | None = None  # without a type for them, they are numbers of days
    # Where a cast lets a wrong form pass in silence: how to tell one, and how to fail with a message.
    bad_number: str = ""
    bad_date: str = ""
    failure: str = _OVERFLOW
    rounded: str = "ROUND({0})"
    exact_text: str = "{0}"  # so that case and accents count

    def name(self, name: str) -> str:
        return exp.to_identifier(_writable(name), quoted=True).sql(self.writer)

    def text(self, text: str) -> str:
        literal = exp.National(this=_writable(text)) if self.writer == "tsql" else exp.Literal.string(_writable(text))
        return literal.sql(self.writer)

    def cast(self, code: str, kind: str) -> str:
        """`code` cast to a `kind` of "double" or "text"."""
        if self.writer is None:
            return f"CAST({code} AS {'DOUBLE PRECISION' if kind == 'double' else 'VARCHAR'})"
        kind = "nvarchar(4000)" if (kind, self.writer) == ("text", "tsql") else kind
        return exp.cast(exp.var(code), kind).sql(self.writer)

    def failure_with(self, message: str, text: str) -> str:
        return self.failure.format(message=self.text(message), text=text)

    def truth(self, value: bool) -> str:
        return str(int(value)) if self.writer == "tsql" else str(value).upper()


DIALECTS = {
    None: Dialect(
        None,
        duration=("EXTRACT(EPOCH FROM {0})", "{seconds}"),
        bad_number="LTRIM({text}, '0123456789.e+-') <> '' AND {text} <> 'nan' OR {text} = ''",
        bad_date="{text} NOT LIKE '____-__-__%' OR "
        "LTRIM(REPLACE(REPLACE(SUBSTR({text}, 11), '+00:00', ''), '+00', ''), ' t0123456789:.z') <> ''",
    ),
    "sqlite": Dialect(
        _StrictSQLite,
        has_nan=False,
        date=(
            "CASE WHEN SUBSTR({0}, 11) GLOB '*[-+Z]*' THEN STRFTIME('%Y-%m-%d %H:%M:%f', {0}) "
            "ELSE REPLACE({0}, 'T', ' ') END",
            "{moment}",
        ),
        bad_number="CAST({0} AS NUMERIC) <> {0}",
        bad_date="{text} NOT LIKE '____-__-__%' OR {0} IS NOT NULL AND JULIANDAY({0}) IS NULL",
        failure="JSON_EXTRACT('1', {message})",
    ),
    "duckdb": Dialect(
        "duckdb",
        failure="ERROR({message})",
        date=(
            "CASE WHEN TYPEOF({0}) LIKE '%ZONE' THEN EPOCH_US(CAST({0} AS TIMESTAMPTZ)) "
            "ELSE EPOCH_US(CAST({0} AS TIMESTAMP)) END",
            "{ticks}",
        ),
        bad_date="TYPEOF({0}) = 'VARCHAR' AND NOT REGEXP_MATCHES({text}, " + _ISO + ")",
        duration=("EPOCH_US({0})", "{ticks}"),
    ),
    "postgres": Dialect(
        "postgres",
        failure="CAST({message} || ': ' || {text} AS INT)",
        date=("EXTRACT(EPOCH FROM {0})", "{seconds}"),
        duration=("EXTRACT(EPOCH FROM {0})", "{seconds}"),
    ),
    "mysql": Dialect(
        "mysql",
        has_nan=False,
        date=("CAST({0} AS DATETIME(6))", "TIMESTAMP {moment}"),
        bad_number="{text} NOT REGEXP " + _NUMBER,
        bad_date="{text} NOT REGEXP " + _ISO,
        exact_text="CAST(CONVERT({0} USING utf8mb4) AS BINARY)",
    ),
    "tsql": Dialect(
        "tsql",
        has_nan=False,
        date=("CAST({0} AS DATETIMEOFFSET)", "CAST({moment} AS DATETIMEOFFSET)"),
        failure="CAST(CONCAT({message}, ': ', {text}) AS INT)",
        rounded="ROUND({0}, 0)",
        exact_text="{0} COLLATE Latin1_General_100_BIN2",
    ),
    "bigquery": Dialect(
        "bigquery", failure="ERROR({message})", date=("UNIX_MICROS(CAST({0} AS TIMESTAMP))", "{ticks}")
    ),
    "snowflake": Dialect(
        "snowflake",
        failure="CAST({message} || ': ' || {text} AS INT)",
        date=("DATE_PART(EPOCH_MICROSECOND, {0})", "{ticks}"),
    ),
    "spark": Dialect(
        "spark",
        date=("UNIX_MICROS(CAST({0} AS TIMESTAMP))", "{ticks}"),
        bad_number="{text} NOT RLIKE " + _NUMBER,
        bad_date="{text} NOT RLIKE " + _ISO,
        failure="RAISE_ERROR({message})",
    ),
}
_OTHER_NAMES = {
    "postgresql": "postgres",
    "mariadb": "mysql",
    "sqlserver": "tsql",
    "mssql": "tsql",
    "databricks": "spark",
}


def dialect_named(name: str | None) -> Dialect:
    """None is standard SQL, which SQLite, DuckDB and PostgreSQL all take."""
    key = re.sub(r"[\s_-]", "", name.lower()) if isinstance(name, str) else name
    key = _OTHER_NAMES.get(key or "", key)
    if key is not None:
        require_choice("dialect", key, [each for each in DIALECTS if each])
    return DIALECTS[key]


def _writable(text: str) -> str:
    if _UNWRITABLE.search(text):
        raise InputError(f"SQL cannot hold the text {text!r}; remove its NUL or surrogate and fit again")
    return text
