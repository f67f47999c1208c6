"""Reads the steps back out of an animation's page, and plays them."""

import json
import re


def film_of(path):
    text = path.read_text(encoding="utf-8")
    return json.loads(re.search(r'<script id="film".*?>(.*?)</script>', text, re.DOTALL)[1])


def played(film):
    """Yields each step, with the tables as they stand after it."""
    tables = json.loads(json.dumps(film["tables"]))
    for step in film["steps"]:
        for table, key, value in step.get("changes", []):
            tables[table][key] = value
        yield step, tables


def last_tables(film):
    return list(played(film))[-1][1]


def sentences(film, kind):
    return [step["text"] for step in film["steps"] if step["kind"] == kind]
