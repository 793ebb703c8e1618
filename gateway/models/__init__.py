"""What the operations take and return, shared by the store and every surface."""
