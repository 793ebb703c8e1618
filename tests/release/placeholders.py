"""Lets a record made in one folder be used in another.

The folder's path stands in a record as `${root}`. The release also hashed that path into agent keys, finding
ids and the like. Each such value has a placeholder and a recipe: the text that was hashed, and how many
digits were kept.
"""

import hashlib
import json
import re
from pathlib import Path

RECORDED = Path(__file__).with_name("recorded")


def read_record(name):
    return json.loads((RECORDED / name).read_text(encoding="utf-8"))


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def values_for(root, recipes):
    """The value of each placeholder under `root`. A recipe may use the placeholders before it."""
    # Claude Code names a project's memory folder after the project's path, in this dashed form.
    values = {"root": str(root), "dashed root": re.sub("[^A-Za-z0-9]", "-", str(root))}
    for name, recipe in recipes.items():
        values[name] = sha256(filled(recipe["hashed"], values))[: recipe["digits"]]
    return values


def filled(text, values):
    """Replace the placeholders. In a text that is JSON, their values are escaped."""

    def value_of(match):
        value = values[match[1]]
        return json.dumps(value, ensure_ascii=False)[1:-1] if text.startswith('{"') else value

    return re.sub(r"\$\{([^}]+)\}", value_of, text)
