"""What a position and a decision are worth: one judgement for audits, replays and hints."""
