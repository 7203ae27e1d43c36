"""What every part shares: the repo layout, settings, findings and safe writes."""
