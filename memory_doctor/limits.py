"""How much one diagnosis reads. Anything past a limit becomes a finding."""

NOTE_BYTES = 16 * 1024 * 1024
CONFIG_BYTES = 2 * 1024 * 1024
FILES_PER_AGENT = 200_000
FOLDER_LEVELS = 64
FINDINGS_PER_CODE = 50
# How many of the notes that the agent cannot reach an inventory lists. It counts the rest.
UNREACHED_NOTES_LISTED = 200
