"""What every part shares: findings, safe writes, the cache, git and workers."""
