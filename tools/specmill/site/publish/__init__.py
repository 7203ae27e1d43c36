"""`specmill site publish`. Others use `commit` and `refusals`; `branch` tells our files from the rest."""
