"""Markdown tables, ready for the docs."""

from collections.abc import Mapping, Sequence


def markdown_table(rows: Sequence[Mapping[str, str]], text_columns: int = 1) -> str:
    """The first `text_columns` are aligned left, the rest right. Empty columns are left out."""
    names = dict.fromkeys(name for row in rows for name in row)
    columns = [name for name in names if any(row.get(name) for row in rows)]
    lines = [
        columns,
        ["---" if index < text_columns else "---:" for index in range(len(columns))],
        *([row.get(column, "") for column in columns] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
