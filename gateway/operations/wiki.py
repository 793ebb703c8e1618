"""Builds an agent's Memory Wiki, and says whether it is current."""

from functools import partial

from gateway.installation import Installation
from gateway.operations.audit import actor_or_caller
from memory_doctor import Agent
from repair_executor.audit.records import Actor
from repair_executor.wiki import WikiStatus, rebuild_wiki, wiki_status


def status(installation: Installation, agent: Agent) -> WikiStatus:
    return wiki_status(installation.diagnose(agent), installation.state_dir)


def rebuild(installation: Installation, agent: Agent, actor: Actor | None) -> WikiStatus:
    diagnose = partial(installation.diagnose, agent)
    return rebuild_wiki(agent, diagnose, installation.state_dir, actor_or_caller(actor))
