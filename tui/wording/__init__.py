"""What a screen and a command both say."""
