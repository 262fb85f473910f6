"""A fitted tree as Python, SQL or text. Sibling branches that predict the same class are merged."""

from nearwood.models.tree.export.python import to_python
from nearwood.models.tree.export.sql import to_sql
from nearwood.models.tree.export.text import to_text

EXPORTS = {"python": to_python, "sql": to_sql, "text": to_text}

__all__ = ["EXPORTS", "to_python", "to_sql", "to_text"]
