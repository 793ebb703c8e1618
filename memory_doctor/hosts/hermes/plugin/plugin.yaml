name: memory-doctor
version: "1.0.0"
description: Tells the agent when its memory is cut or lost, and keeps a snapshot after each turn.
provides_hooks:
  - pre_llm_call
  - on_session_end
