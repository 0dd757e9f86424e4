"""Google's models and the fitted parameters. Installed as `perception.assets`."""
