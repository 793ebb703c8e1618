- id: memory-doctor
  name: Memory Doctor
  description: Checks this repository's instructions, skills and memory for agents.
  entry: memory-doctor check
  args: ["."]
  language: python
  pass_filenames: false
  always_run: true
