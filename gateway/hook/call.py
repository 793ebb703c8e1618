"""What a host asks of the hook, and what the hook has to say."""

from collections import namedtuple

# One place to watch. All are strings, and the paths are absolute. `config` is empty for the default file.
# `profile` tells apart a host's agents that can run in one folder, so that none gets another's last answer.
Call = namedtuple("Call", ["kind", "folder", "state_dir", "config", "profile"], defaults=[""])

# `items` are all that there is to tell, the worst first, each a `wording.Item` as a plain tuple.
# `newest` is the number of the store's newest version then. `failure` says why the check was not complete.
Answer = namedtuple("Answer", ["items", "newest", "failure"], defaults=[(), 0, ""])

# How a run went. If it `is_late`, the answer is the previous check's.
Outcome = namedtuple("Outcome", ["answer", "is_late", "failed_before"], defaults=[False, False])
