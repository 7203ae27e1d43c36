"""`specmill init`: what another repo needs in order to use specmill."""
