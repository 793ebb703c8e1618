"""Examines the YAML files of a .tyran folder: its config, its policies and its knowledge."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from memory_doctor.errors import errno_name
from memory_doctor.examine.examination import Examination
from memory_doctor.hosts.tyran import schemas
from memory_doctor.hosts.tyran.codes import problem
from memory_doctor.hosts.tyran.knowledge import check_knowledge
from memory_doctor.hosts.tyran.plain_yaml import parse_plain_yaml
from memory_doctor.hosts.tyran.policy import check_policy
from memory_doctor.scan.documents import Malformed, read_document

M = TypeVar("M", bound=BaseModel)


def examine_config(exam: Examination) -> None:
    path = exam.agent.workspace / "config.yaml"
    if exam.disk.look(path).is_missing:
        exam.report([problem("config-missing", path)])
    elif config := _read(exam, "config", path, schemas.Config):
        if relaxed := list(config.boundaries.relaxed()):
            exam.report(
                [problem("boundaries-relaxed", path, f"These boundaries are relaxed: {', '.join(relaxed)}.")]
            )
        if "boundaries" not in config.model_fields_set:
            exam.report([problem("boundaries-absent", path)])


def examine_policies(exam: Examination) -> None:
    paths = _yaml_files(exam, "policies")
    if paths == []:
        exam.report([problem("policy-missing", exam.agent.workspace / "policies")])
    for path in paths or ():
        if policy := _read(exam, "policy", path, schemas.Policy):
            exam.report(check_policy(path, policy))


def examine_knowledge(exam: Examination) -> int:
    """Returns the number of entries."""
    read = {
        path: _read(exam, "knowledge", path, schemas.Knowledge)
        for path in _yaml_files(exam, "knowledge") or ()
    }
    files = {path: knowledge for path, knowledge in read.items() if knowledge}
    exam.report(check_knowledge(exam.agent.workspace / "knowledge", files))
    return sum(len(knowledge.entries) for knowledge in files.values())


def _yaml_files(exam: Examination, name: str) -> list[Path] | None:
    """None where the folder has a finding."""
    folder = exam.disk.look(exam.agent.workspace / name)
    try:
        names = sorted(exam.disk.names(folder.path)) if not folder.is_missing else []
    except OSError as error:
        fault = "not-a-directory" if folder.target and not folder.is_directory else "unreadable"
        exam.report(
            [problem(f"{name}-{fault}", folder.path, f"{name} cannot be listed ({errno_name(error)}).")]
        )
        return None
    return [folder.path / file for file in names if file.endswith((".yaml", ".yml"))]


def _read(exam: Examination, kind: str, path: Path, model: type[M]) -> M | None:
    try:
        return model.model_validate(read_document(exam.disk, path, parse_plain_yaml))
    except IsADirectoryError:
        exam.report([problem(f"{kind}-invalid", path, f"{path.name} is a directory.")])
    except OSError as error:
        exam.report(
            [problem(f"{kind}-unreadable", path, f"{path.name} cannot be read ({errno_name(error)}).")]
        )
    except Malformed as error:
        exam.report([problem(f"{kind}-invalid", path, f"{path.name} is {error}.", error.line)])
    except ValidationError as error:
        faults = schemas.field_faults(error).items()
        exam.report(
            problem(f"{kind}-invalid", path, f"{where}: {what}.", subject=where) for where, what in faults
        )
    return None
