"""What NDL and LDL share: mappings from cues, learnt at once or event by event."""
