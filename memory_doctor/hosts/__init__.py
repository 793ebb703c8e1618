"""A folder or file for each kind of agent. `memory_doctor.registry` lists them, and nothing imports them."""
