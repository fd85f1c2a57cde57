"""The screen that the app opens on, and its tabs."""
