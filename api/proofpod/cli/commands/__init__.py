"""One module for each command. Heavy imports go inside the function, so that `--help` stays quick."""
