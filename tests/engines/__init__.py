"""A package, so that its engines are shut down when its tests are over."""
