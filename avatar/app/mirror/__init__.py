"""The parts of a running mirror. Each follows the scene that the desk holds."""
