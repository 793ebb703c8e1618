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


def read_record(release, name):
    return json.loads((RECORDED / release / name).read_text(encoding="utf-8"))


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


def bare(name):
    """A file's recorded name without its braces, to stand inside a placeholder such as `${inode NAME}`."""
    return re.sub("[${}]", "", name)


def map_texts(function, document):
    """Apply a function to every string value of a JSON document."""
    if isinstance(document, dict):
        return {key: map_texts(function, value) for key, value in document.items()}
    if isinstance(document, list):
        return [map_texts(function, value) for value in document]
    return function(document) if isinstance(document, str) else document


class Placeholders:
    """While a release is recorded, learns which values depend on the folder, and takes them out of texts."""

    def __init__(self, root):
        self.root, self.recipes, self.others = root, {}, {}

    def hide(self, text):
        for name, value in (values_for(self.root, self.recipes) | self.others).items():
            text = text.replace(value, f"${{{name}}}")
        return text

    def learn(self, name, hashed, value):
        if value not in values_for(self.root, self.recipes).values():
            assert name not in self.recipes
            self.recipes[name] = {"hashed": self.hide(hashed), "digits": len(value)}
            assert values_for(self.root, self.recipes)[name] == value, name

    def learn_ids(self, home):
        """Learns each agent's key and finding ids, and returns the ids by code and file name."""
        service, ids = home.service(), {}
        for agent in service.agents():
            hashed, seen = f"{agent.kind}\0{agent.real_workspace}\0{agent.partition}", []
            self.learn(f"key of {agent.id.rpartition('-')[2]}", hashed, agent.key)
            for finding_id, problem, _ in service.diagnose(agent).identified:
                identity = (
                    f"{agent.key}\0{problem.code.name}\0{problem.path}\0{problem.subject}\0{problem.key}"
                )
                seen.append(identity.replace(str(agent.workspace), "", 1))
                name = f"id {len(self.recipes)}"
                self.learn(name, f"{seen[-1]}\0{seen.count(seen[-1])}", finding_id.partition("/")[2])
                label = f"{problem.code.name} {Path(problem.path or agent.workspace).name}"
                ids[f"{label} ({name})" if label in ids else label] = finding_id
        return ids
