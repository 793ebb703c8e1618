"""What a host asks of the hook, and what the hook has to say."""

from collections import namedtuple

# One place to watch. All are strings, and the paths are absolute. `config` is empty for the default file.
# `profile` tells apart a host's agents that can run in one folder, so that none gets another's last answer.
Call = namedtuple("Call", ["kind", "folder", "state_dir", "config", "profile"], defaults=[""])

# `brief` is for the model and `lines` for the user: one for each of the first few findings, the worst
# first. `failure` says why the check was not complete.
Answer = namedtuple("Answer", ["brief", "lines", "finding_ids", "failure"], defaults=["", (), (), ""])
