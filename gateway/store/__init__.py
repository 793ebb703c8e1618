"""The history store, and all of its SQL: snapshots, copies, findings, sessions and the outbox."""
