"""What every command that plays a source is made of: a pipeline, a display loop and sinks."""
