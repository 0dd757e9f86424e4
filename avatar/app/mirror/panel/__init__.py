"""The operator's panel, in Dear ImGui. It changes things only through the desk."""
