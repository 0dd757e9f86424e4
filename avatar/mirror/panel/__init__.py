"""The operator's panel, in Dear ImGui."""
