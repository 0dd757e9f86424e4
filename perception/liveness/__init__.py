"""Liveness detection: telling live faces from pictures of faces, by pixels, for any tracker."""
