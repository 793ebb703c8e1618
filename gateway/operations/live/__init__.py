"""Live checks: the operator's own commands, which judge the running system. No request ever starts one."""
