"""How a log ends, whatever program wrote it."""
