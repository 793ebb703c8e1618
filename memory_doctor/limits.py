"""How much one diagnosis reads. Anything past a limit becomes a finding."""

NOTE_BYTES = 16 * 1024 * 1024
CONFIG_BYTES = 2 * 1024 * 1024
FILES_PER_AGENT = 200_000
FOLDER_LEVELS = 64
FINDINGS_PER_CODE = 50
# A note's Markdown is parsed up to this many marks, or in a larger note up to one for so many bytes.
MARKS_PER_NOTE = 100_000
BYTES_PER_MARK = 40
# How many dead links of one kind, and how many different credentials, are reported for one note.
PROBLEMS_PER_NOTE = 1000
# How many of the notes that the agent cannot reach an inventory lists. It counts the rest.
UNREACHED_NOTES_LISTED = 200
UNRECORDED_CHANGES_LISTED = 200
# The default of the setting `max_tokens`.
TOKENS_AT_THE_START = 25_000
