"""One module a topic. Commands import what they need when they run, so that `--help` stays quick."""
