"""Speech: text-to-speech with Piper, and lip sync."""
