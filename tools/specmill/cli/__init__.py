"""Arguments and output only. Commands import heavy libraries when they run, so `--help` is instant."""
