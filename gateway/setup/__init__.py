"""Registers the hook with each host, by that host's own mechanism. `hosts.py` lists the hosts."""
