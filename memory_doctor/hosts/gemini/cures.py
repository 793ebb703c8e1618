"""Gemini CLI's own cure, for notes that are stranded in another folder's memory."""

from memory_doctor.cures.former_homes import former_home_cure
from memory_doctor.hosts.gemini.memory import notes_in

bring_notes_over = former_home_cure(notes_in)
