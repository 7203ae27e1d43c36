"""What every package shares: findings, translatable phrases, atomic writes, the cache, git and workers."""
